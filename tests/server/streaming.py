"""A live trip with an emergency, and a webhook receiver on loopback."""

import queue
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CALM_ROWS = "\n".join(["rr_ms", *["800", "820"] * 40])
TACHYCARDIA_ROWS = "\n".join(["280", "284"] * 120)


@contextmanager
def run_webhook_receiver(delay_s=0):
    """Yield an HTTP server that queues its requests, and answers with `statuses`, then with 204."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.requests.put((self.path, dict(self.headers), body))
            time.sleep(delay_s)
            self.send_response(server.statuses.pop(0) if server.statuses else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = queue.Queue()
        server.statuses = []
        server.url = f"http://127.0.0.1:{server.server_port}/hook-credential"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
