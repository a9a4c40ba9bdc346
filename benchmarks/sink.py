"""A server on loopback that takes whatever is posted to it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from msgspec import Struct

from ayenay_services.local.servers import HOST


class Sink(Struct):
    address: str
    received_bytes: int = 0


@contextmanager
def listening(reply: bytes = b"") -> Iterator[Sink]:
    """`reply` is JSON, and the same to every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            sink.received_bytes += len(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            if reply:
                self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_: object) -> None:
            """Its lines would cut into the table."""

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        sink = Sink(f"{HOST}:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield sink
        finally:
            server.shutdown()
