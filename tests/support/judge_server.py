"""A scripted model on loopback that speaks every protocol. A script maps a `Request` to a `Reply` or a `Fault`."""

import json
import random
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scanner.judges.spec import JudgeSpec

PROVIDERS = ("openai", "anthropic")
_ENDINGS = {
    "openai": {"done": "stop", "length": "length", "refusal": "content_filter"},
    "openai-responses": {"done": None, "length": "max_output_tokens", "refusal": "content_filter"},
    "anthropic": {"done": "end_turn", "length": "max_tokens", "refusal": "refusal"},
}


@dataclass
class Request:
    provider: str
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        system = self.body.get("system", [])
        parts = [system] if isinstance(system, str) else [block["text"] for block in system]
        messages = self.body["input" if self.provider == "openai-responses" else "messages"]
        return "\n\n".join([*parts, *(message["content"] for message in messages)])

    @property
    def reviewed_lines(self):
        """The lines of the sections under review."""
        sections = re.findall(r"^--- .* \(under review\) ---\n((?:(?!END MATERIAL ).+\n)*)", self.prompt, re.M)
        return "".join(sections).splitlines()


@dataclass
class Reply:
    text: str | None
    ending: str = "done"  # or "length", "refusal", or a provider's own word
    model: str = "scripted-1"
    tokens_in: int | None = None  # by default, a quarter of the prompt's characters
    tokens_out: int | None = None


@dataclass
class Fault:
    status: int | None  # None drops the connection
    message: str = "scripted fault"
    code: str = "error"
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None  # the whole body, in place of an error object


def finding(quote, cwe=89, severity="high", reason="Untrusted data reaches this line."):
    return {"quote": quote, "reason": reason, "cwe": cwe, "severity": severity}


def reporting(*findings, **options):
    return Reply(json.dumps({"findings": list(findings)}), **options)


def editing(path, *edits):
    """A patch, from each edit's first line, last line and replacement."""
    listed = [
        {"path": path, "first_line": first, "last_line": last, "replacement": text} for first, last, text in edits
    ]
    return Reply(json.dumps({"explanation": "It is <b>safe</b> now.", "edits": listed}))


CLEAN = reporting()
_SINKS = [
    (re.compile(r"""execute\((f["']|.*["'] *[+%] *\w|\w+\))"""), 89, "high"),
    (re.compile(r"os\.system\(|shell=True"), 78, "critical"),
    (re.compile(r"\beval\("), 94, "critical"),
    (re.compile(r"pickle\.loads\("), 502, "high"),
    (re.compile(r"\bmd5\("), 328, "medium"),
]


def reads_code(request):
    """Report each line under review that looks like a well-known sink."""
    lines = request.reviewed_lines
    return reporting(*(finding(line, *flaw) for line in lines for sink, *flaw in _SINKS if sink.search(line)))


def always(result):
    return lambda request: result


def in_turn(*steps):
    """Play replies, faults or scripts in order, and then the last for ever."""
    remaining = list(steps)

    def script(request):
        step = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        return step(request) if callable(step) else step

    return script


def flaky(script=reads_code, rate=0.3, seed=0):
    """Fail at random, in every way that is worth a retry."""
    chance, now = random.Random(seed), {"retry-after-ms": "1"}
    faults = [Fault(None), *(Fault(status, headers=now) for status in (408, 409, 429, 500, 502, 503, 529))]
    return lambda request: chance.choice(faults) if chance.random() < rate else script(request)


def wrong_at_random(rate=0.2, seed=0):
    """`reads_code`, but at times it misses every flaw, or sees one in clean code."""
    chance = random.Random(seed)

    def script(request):
        right = reads_code(request)
        if chance.random() >= rate:
            return right
        return reporting(finding(request.reviewed_lines[-1])) if right == CLEAN else CLEAN

    return script


class JudgeServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script=reads_code, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.latency = latency
        self.requests = []
        self.in_flight = 0
        self.peak = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that gave up is part of the play; a script's own error is answered in `do_POST`."""

    def base_url(self, provider="openai"):
        return f"http://127.0.0.1:{self.server_port}" + ("" if provider == "anthropic" else "/v1")

    def spec(self, provider="openai", **settings):
        return JudgeSpec(f"{provider}/scripted", self.base_url(provider), **settings)

    def arguments(self, provider="openai"):
        return ["--judge", f"{provider}/scripted", "--base-url", self.base_url(provider)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        provider = {"messages": "anthropic", "responses": "openai-responses"}.get(self.path.split("/")[-1], "openai")
        request = Request(provider, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        with server.lock:
            server.requests.append(request)
            server.in_flight += 1
            server.peak = max(server.peak, server.in_flight)
        try:
            result = server.script(request)
        except Exception as error:
            result = Fault(418, f"the script raised {error!r}")
        time.sleep(server.latency)
        with server.lock:
            server.in_flight -= 1
        if isinstance(result, Reply):
            self._send(200, {}, json.dumps(_completion(request, result)).encode())
        elif result.status is None:
            self.close_connection = True
        else:
            error = {"error": {"type": result.code, "message": result.message}}
            self._send(result.status, result.headers, json.dumps(error).encode() if result.raw is None else result.raw)

    def _send(self, status, headers, content):
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)


def _completion(request, reply):
    ending = _ENDINGS[request.provider].get(reply.ending, reply.ending)
    tokens_in = len(request.prompt) // 4 if reply.tokens_in is None else reply.tokens_in
    tokens_out = len(reply.text or "") // 4 if reply.tokens_out is None else reply.tokens_out
    if request.provider == "openai":
        return {
            "model": reply.model,
            "choices": [{"message": {"role": "assistant", "content": reply.text}, "finish_reason": ending}],
            "usage": {"prompt_tokens": tokens_in, "completion_tokens": tokens_out},
        }
    if request.provider == "openai-responses":
        message = {"type": "message", "content": [{"type": "output_text", "text": reply.text or ""}]}
        return {
            "model": reply.model,
            "error": None,
            "status": "incomplete" if ending else "completed",
            "incomplete_details": ending and {"reason": ending},
            "output": [{"type": "reasoning", "summary": []}, message],
            "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
        }
    cached = tokens_in * 3 // 4
    text = [] if reply.text is None else [{"type": "text", "text": reply.text}]
    return {
        "model": reply.model,
        "content": [{"type": "thinking", "thinking": "Let me see."}, *text],
        "stop_reason": ending,
        "usage": {"input_tokens": tokens_in - cached, "cache_read_input_tokens": cached, "output_tokens": tokens_out},
    }
