"""What the stand-ins for web services share: a loopback server, a key, and faults on request."""

import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

KEY = "key-of-the-stand-in"


class RefusalError(Exception):
    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(message, status)


class StandIn:
    most_bytes = 16 << 20

    def __init__(self):
        self.requests = []
        """The time, method, path and body of each."""
        self.faults = deque()
        """A status and headers for each of the next requests."""
        self.is_down = False
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if stand_in.is_down:
                    self.close_connection = True
                    return
                status, headers, answer = stand_in._respond(self.command, self.path, self.headers, data)
                body = b"" if answer is None else json.dumps(answer).encode()
                self.send_response(status)
                for header in {
                    "Content-Length": len(body),
                    "Content-Type": "application/json",
                    **headers,
                }.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_PUT = do_DELETE = do_POST  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A client that was killed.
        self._server.socket.listen(128)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, path, query, headers, body):
        raise NotImplementedError

    def _respond(self, method, target, headers, data):
        address, body = urlsplit(target), json.loads(data) if data else None
        self.requests.append((time.monotonic(), method, unquote(address.path), body))
        if self.faults:
            return *self.faults.popleft(), {"error": {"message": "Injected fault"}}
        try:
            require(len(data) <= self.most_bytes, "The request is too large", 413)
            require(not data or headers["Content-Type"].startswith("application/json"), "Not JSON", 415)
            status, answer = self.answer(
                method, unquote(address.path), dict(parse_qsl(address.query)), headers, body
            )
        except RefusalError as refusal:
            status, answer = refusal.status, {"error": {"message": str(refusal)}}
        return status, {}, answer
