"""A STAND-IN for the Hugging Face hub. Like the hub, it offers each file through Xet and over plain HTTP;
unlike it, only the second works."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def hub():
    """Yields its address. Every file holds its own name."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = self.path.rpartition("/")[2].encode()
            digest = hashlib.sha256(body).hexdigest()
            self.send_response(200 if "/resolve/" in self.path else 404)
            for header in {
                "Content-Length": len(body),
                "ETag": f'"{digest}"',
                "X-Repo-Commit": "0" * 40,
                "X-Xet-Hash": digest,
                "X-Xet-Refresh-Route": f"{url}/xet-token",
            }.items():
                self.send_header(*header)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()
