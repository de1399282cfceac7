"""A loopback HTTP server that says what a test tells it to, in the dialect of each back end."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from nsplan.models import Message, Request

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)


def ask(text="Hi", images=(), **settings):
    return Request((Message("user", text, images),), **settings)


def says(*texts, reason="stop"):
    """A success that every client can read."""
    scores = [{"token": letter, "logprob": -0.5} for letter in texts[0]]
    choices = [
        {"message": {"content": text}, "finish_reason": reason, "logprobs": {"content": scores}}
        for text in texts
    ]
    openai = {"choices": choices, "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    ollama = {"message": {"role": "assistant", "content": texts[0]}, "done": True, "done_reason": reason}
    ollama |= {"logprobs": scores, "prompt_eval_count": 7, "eval_count": 3}
    anthropic = {
        "content": [{"type": "text", "text": texts[0]}],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(reason, reason),
        "usage": openai["usage"] | {"input_tokens": 7, "output_tokens": 3},
    }
    candidates = [
        {
            "content": {"role": "model", "parts": [{"text": text}]},
            "finishReason": {"stop": "STOP", "length": "MAX_TOKENS"}.get(reason, reason),
            "logprobsResult": {"chosenCandidates": [{"token": one, "logProbability": -0.5} for one in text]},
        }
        for text in texts
    ]
    gemini = {"candidates": candidates, "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 3}}
    return 200, openai | ollama | anthropic | gemini


def fails(status, message, **details):
    return status, {"error": {"message": message, **details}}


class Stub(ThreadingHTTPServer):
    """Gives `answers` in order, repeating the last: (status, body[, headers]) or a function of the call."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.calls, self.capabilities = [says("ok")], [], ["completion", "vision"]
        self.closing = threading.Event()

    @property
    def bodies(self):
        return [call.body for call in self.calls]

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stub, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/api/show"):
            return self.send(200, {"model_info": {}, "capabilities": stub.capabilities})
        call = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        stub.calls.append(call)
        answer = stub.answers.pop(0) if len(stub.answers) > 1 else stub.answers[0]
        if answer == "hang up":
            return None
        return (
            self.trickle()
            if answer == "trickle"
            else self.send(*(answer(call) if callable(answer) else answer))
        )

    def send(self, status, body, headers=None):
        text = isinstance(body, str)
        self.send_response(status)
        for name, value in {
            "Content-Type": "text/html" if text else "application/json",
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if text else json.dumps(body)).encode())

    def trickle(self):
        self.send(200, " ")
        with suppress(OSError):
            while not self.server.closing.wait(0.05):
                self.wfile.write(b" ")

    def log_message(self, *args):
        pass
