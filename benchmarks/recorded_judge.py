"""Measures a model that has no API: its answers are gathered apart, and replayed to FlawDash on loopback.

python -m benchmarks.recorded_judge FOLDER COMMAND ...

`{url}` in the command becomes the server's address. The Nth request with one prompt gets FOLDER/answers/HASH.N, so no
answer is used twice in a run. A prompt that has none is written to FOLDER/prompts/HASH.N, and the run is void: answer
those, and run it again until none is left.
"""

import json
import subprocess
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

from scanner.model.hashing import digest

PLACEHOLDER = '{"findings": [], "rules": []}'


class Recording(HTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.asked, self.unanswered = folder, Counter[str](), 0
        (folder / "prompts").mkdir(parents=True, exist_ok=True)

    def answer(self, messages: list[dict[str, str]]) -> str:
        key = digest(messages)[:12]
        name = f"{key}.{self.asked[key]}"
        self.asked[key] += 1
        if (answer := self.folder / "answers" / name).exists():
            return answer.read_text(encoding="utf-8")
        (self.folder / "prompts" / name).write_text(json.dumps(messages), encoding="utf-8")
        self.unanswered += 1
        return PLACEHOLDER


class _Handler(BaseHTTPRequestHandler):
    server: Recording

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        choice = {"message": {"content": self.server.answer(request["messages"])}, "finish_reason": "stop"}
        body = json.dumps({"model": request["model"], "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def main(folder: str, *command: str) -> int:
    with Recording(Path(folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        run = subprocess.run([word.replace("{url}", url) for word in command], capture_output=True, check=False)
        server.shutdown()
    print(f"{server.asked.total():,} requests, {server.unanswered:,} unanswered", file=sys.stderr)
    sys.stderr.buffer.write(run.stderr)
    if server.unanswered:
        return 3
    sys.stdout.buffer.write(run.stdout)
    return run.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
