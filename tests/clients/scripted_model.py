"""A stand-in for a language model: it makes a script's tool calls, one to a turn, and then stops.

A script that ends in a text has that for its last words.
"""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

# Each run has a network of its own, so the port is always free.
PORT = 8000
URL = f"http://127.0.0.1:{PORT}"
LAST_WORDS = "The script has ended."


def call_id(step):
    return f"call_step_{step:03}"


def responses_events(step, call):
    """OpenAI's Responses API."""
    if isinstance(call, dict):
        item = {"type": "function_call", "call_id": call_id(step), **call}
        item["arguments"] = json.dumps(call["arguments"])
    else:
        content = [{"type": "output_text", "text": call}]
        item = {"type": "message", "role": "assistant", "content": content}
    response = {"id": f"resp_{step}"}
    yield "response.created", {"response": response}
    yield "response.output_item.done", {"item": item}
    # Codex compacts by this count.
    usage = {"input_tokens": 1000, "output_tokens": 1, "total_tokens": 1001}
    yield "response.completed", {"response": {**response, "usage": usage}}


def messages_events(step, call):
    """Anthropic's Messages API."""
    if isinstance(call, dict):
        block = {"type": "tool_use", "id": call_id(step), "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": call}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    yield "message_start", {"message": {**message, "content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield (
        "message_delta",
        {"delta": {"stop_reason": "tool_use" if isinstance(call, dict) else "end_turn"}, "usage": usage},
    )
    yield "message_stop", {}


APIS = {"/v1/responses": responses_events, "/v1/messages": messages_events}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not (events := APIS.get(urlsplit(self.path).path)):
            self.send_error(404)
            return
        self.server.requests.append(json.loads(body))
        # The step comes from the conversation and not from a count, so that a repeated request does no harm.
        script = self.server.script
        step = sum(call_id(earlier) in body for earlier in range(len(script)))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, event in events(step, script[step] if step < len(script) else LAST_WORDS):
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **event})}\n\n".encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(script):
    """Yields the list in which the requests gather."""
    with ThreadingHTTPServer(("127.0.0.1", PORT), Handler) as server:
        server.script, server.requests = script, []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.requests
        finally:
            server.shutdown()
