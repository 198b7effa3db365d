"""A stand-in for the hook on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG_UP = object()


class Call(NamedTuple):
    path: str
    headers: object
    raw: bytes
    client_port: int

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def hosts(self):
        return [each["host"] for each in self.body["hosts"]]


class Hook(ThreadingHTTPServer):
    """Records calls. answer(call) gives host names, (status, bytes) or HANG_UP."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.tls = tls
        self.calls = []
        self.answer = lambda call: call.hosts[::-1]
        self.close_after_answer = False
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self.server_port}/scheduler/nova/external"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, client_address):
        if self.tls:
            request = self.tls.wrap_socket(request, server_side=True)
        with request:
            super().finish_request(request, client_address)

    def handle_error(self, request, client_address):
        """Several tests have the client leave early."""

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        call = Call(self.path, self.headers, raw, self.client_address[1])
        self.server.calls.append(call)
        answer = self.server.answer(call)
        self.close_connection = answer is HANG_UP or self.server.close_after_answer
        if answer is HANG_UP:
            return
        status, data = answer if isinstance(answer, tuple) else (200, json.dumps({"hosts": answer}).encode())
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Location", self.path)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
