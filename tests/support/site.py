"""A whole site as real processes, run through its own commands. Benchmarks use it too."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import httpx
import psycopg

from tests.support.servers import wait_for

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "correct horse battery staple"
_FLAWDASH = (sys.executable, "-P", "-m", "flawdash")
_CALL = """
import json, pkgutil, sys
from flawdash.site.startup import set_up_django
set_up_django()
print(json.dumps(pkgutil.resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))))
"""


class Site:
    def __init__(self, home: Path, **variables: str) -> None:
        home.mkdir(parents=True, exist_ok=True)
        self.home = home
        self.sqlite_file = home / "flawdash.sqlite3"
        outer = ("FLAWDASH_", "DATABASE_URL", "REDIS_URL", "DJANGO_", "OPENAI_", "ANTHROPIC_")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(outer)}
        self.environment |= {"FLAWDASH_HOME": str(home), "FLAWDASH_ADMIN_PASSWORD": PASSWORD, **variables}
        self.processes: list[subprocess.Popen[bytes]] = []
        self._log_file = home / "log"
        self._log_file.touch()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, error: object, *details: object) -> None:
        for process in self.processes:  # embedded workers end with their server
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if error:
            print(self.log()[-20_000:], file=sys.stderr)

    def run(self, *words: str, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run `flawdash WORDS` to its end."""
        command = [*_FLAWDASH, *words]
        return subprocess.run(command, env=self.environment, cwd=ROOT, capture_output=True, text=True, **options)

    def call(self, function: str, *arguments: object) -> Any:
        """Call `module:function` in a process that has this site's settings. Arguments and result are JSON."""
        command = [sys.executable, "-c", _CALL, function, json.dumps(arguments)]
        done = subprocess.run(command, env=self.environment, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    def spawn(self, *command: str, **options: Any) -> subprocess.Popen[bytes]:
        with self._log_file.open("ab") as log:
            options = {"env": self.environment, "cwd": self.home, "stdout": log, "stderr": log, **options}
            self.processes.append(subprocess.Popen(command, start_new_session=True, **options))
        return self.processes[-1]

    def start_worker(self) -> subprocess.Popen[bytes]:
        return self.spawn(*_FLAWDASH, "worker")

    def serve(self) -> tuple[subprocess.Popen[bytes], str]:
        """Start `flawdash serve`, and wait until it prints its address."""
        start = len(self.log())
        server = self.spawn(*_FLAWDASH, "serve", "--port", "0")

        def address() -> str:
            assert server.poll() is None, self.log()
            found = re.search(r"ready at (\S+)/\n", self.log()[start:])
            return found[1] if found else ""

        return server, wait_for(address, "the server")

    def log(self) -> str:
        return self._log_file.read_text(errors="replace")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        if url := self.environment.get("DATABASE_URL"):
            with psycopg.connect(url, autocommit=True) as connection:
                cursor = connection.execute(sql.encode())
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.sqlite_file, timeout=120, isolation_level=None)) as database:
            return database.execute(sql).fetchall()

    def wait_for_runs(self, seconds: float = 240, pause: float = 0.2) -> None:
        active = "SELECT 1 FROM queue_run WHERE state IN ('queued', 'running')"
        wait_for(lambda: not self.query(active), "the runs to end", seconds, pause)


def signed_in(url: str, user: str = "admin", password: str = PASSWORD) -> httpx.Client:
    """A client with a session, whose posts pass the CSRF check."""
    client = httpx.Client(base_url=url, timeout=120, trust_env=False)
    client.headers["X-CSRFToken"] = client.get("/login/").cookies["csrftoken"]
    answer = client.post("/login/", data={"username": user, "password": password})
    assert answer.status_code == 302, answer.text
    client.headers["X-CSRFToken"] = answer.cookies["csrftoken"]
    return client
