"""A server on loopback that speaks the chat-completions protocol from a script."""

import json
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    status: int
    body: object
    headers: dict = field(default_factory=dict)
    delay_s: float = 0
    # Send a space now and then, and never the body.
    trickle: bool = False


@dataclass
class Call:
    headers: dict
    body: dict
    at: float

    @property
    def is_check(self):
        return self.body["messages"] == [{"role": "user", "content": "Say OK."}]


def says(content, finish_reason="stop", **options):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "served", "usage": usage}
    return Response(200, body | {"choices": [choice]}, **options)


def votes(vote, reason="It is safe.", **more):
    return says(json.dumps({"reason": reason, "vote": vote, **more}))


def fails(status, message="no", code=None, param=None, **headers):
    error = {"message": message, "type": "invalid_request_error", "param": param, "code": code}
    return Response(status, {"error": error}, {name.replace("_", "-"): value for name, value in headers.items()})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call({name.lower(): value for name, value in self.headers.items()}, body, time.monotonic())
        response = self.server.answer(call) if self.path == "/v1/chat/completions" else Response(404, b"Not Found")
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            while response.trickle and not self.server.closing.wait(0.02):
                self.wfile.write(b" ")
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.closing = threading.Event()
        self.calls = defaultdict(list)
        self.most_at_once = self._at_once = 0
        self._scripts = {}
        self._lock = threading.Lock()

    def script(self, model, *responses, checks=None):
        """The last response repeats. One may be a function of the call. `checks` answers the client's checks."""
        self._scripts[model] = list(responses), checks

    def ballots(self, model):
        return [call for call in self.calls[model] if not call.is_check]

    def answer(self, call):
        model = call.body["model"]
        unknown = fails(404, f"The model `{model}` does not exist", "model_not_found")
        with self._lock:
            self.calls[model].append(call)
            responses, checks = self._scripts.get(model, ([unknown], None))
            response = checks if checks and call.is_check else responses.pop(0) if responses[1:] else responses[0]
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        response = response(call) if callable(response) else response
        self.closing.wait(response.delay_s)
        with self._lock:
            self._at_once -= 1
        return response


@contextmanager
def scripted_server():
    with ScriptedServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def agent_table(name, endpoint, **settings):
    """`[agents.NAME]`, whose model has the agent's name unless one is given."""
    settings = {"endpoint": endpoint, "model": name, "standard": f"The standard of {name}."} | settings
    return f"[agents.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
