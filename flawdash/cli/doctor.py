"""`flawdash doctor`: test the set-up and the judge's endpoint."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from flawdash.cli.exit_codes import BAD_INPUT, OK
from flawdash.cli.judge_options import add_judge_options, judge_spec
from flawdash.site.home import home_folder
from scanner.judges.diagnosis import Diagnostic, diagnose
from scanner.judges.spec import JudgeSpec
from scanner.languages import LANGUAGES
from scanner.model.printable import printable_line
from scanner.model.results import Skip
from scanner.scan.inputs import load_rules
from scanner.sources.snapshot import SourceFile

_CONNECT_SECONDS = 5
_SAMPLES = {
    "a.py": "x = 1",
    "a.js": "let x = 1;",
    "a.ts": "let x: number = 1;",
    "a.java": "class A {}",
    "a.go": "package a",
    "a.php": "<?php $x = 1;",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_judge_options(parser)


def run(arguments: Namespace) -> int:
    status = OK
    for check in _checks(judge_spec(arguments)):
        print(f"{check.status:<8} {check.name:<9} {printable_line(check.detail)}", flush=True)
        if check.fix:
            print(f"{'':<18} {check.fix}")
        if check.status == "failed":
            status = BAD_INPUT
    return status


def _checks(spec: JudgeSpec) -> Iterator[Diagnostic]:
    yield _home()
    yield _analyser()
    if os.environ.get("DATABASE_URL", "").startswith("postgres"):
        yield _postgresql(os.environ["DATABASE_URL"])
    if os.environ.get("REDIS_URL"):
        yield _redis(os.environ["REDIS_URL"])
    if spec.is_model:
        yield from diagnose(spec).checks
    else:
        yield Diagnostic("judge", "ok", f"{spec.name} needs no endpoint and no key; test a model with --judge")


def _home() -> Diagnostic:
    home = home_folder()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home, buffering=0) as file:
            file.write(b"test")
    except OSError as error:
        return Diagnostic(
            "home", "failed", f"{home}: {error.strerror}", "Set FLAWDASH_HOME to a folder that you can write."
        )
    return Diagnostic("home", "ok", f"{home} is writable")


def _analyser() -> Diagnostic:
    fix = "Install FlawDash again, with its dependencies."
    try:
        lowered = [LANGUAGES.lower(SourceFile(path, text.encode())) for path, text in _SAMPLES.items()]
    except (ImportError, ValueError) as error:  # a grammar that is missing, or built for another tree-sitter
        return Diagnostic("analyser", "failed", str(error), fix)
    for result in lowered:
        if isinstance(result, Skip):
            return Diagnostic("analyser", "failed", f"{result.path}: {result.reason}", fix)
    return Diagnostic("analyser", "ok", f"the grammars and the rules ({load_rules().digest[:8]}) load")


def _postgresql(url: str) -> Diagnostic:
    import psycopg

    try:
        psycopg.connect(url, connect_timeout=_CONNECT_SECONDS).close()
    except psycopg.OperationalError as error:
        return Diagnostic(
            "database", "failed", str(error).splitlines()[0], "Start PostgreSQL, or correct DATABASE_URL."
        )
    except psycopg.Error:  # the message would repeat the address, password and all
        return Diagnostic(
            "database", "failed", "DATABASE_URL cannot be read", "Use postgresql://USER:PASSWORD@HOST/NAME."
        )
    return Diagnostic("database", "ok", "PostgreSQL answers at DATABASE_URL")


def _redis(url: str) -> Diagnostic:
    import redis

    try:
        with redis.Redis.from_url(
            url, socket_timeout=_CONNECT_SECONDS, socket_connect_timeout=_CONNECT_SECONDS
        ) as server:
            server.ping()
    except redis.RedisError as error:
        return Diagnostic("queue", "failed", str(error), "Start Redis, or correct REDIS_URL.")
    except ValueError:
        return Diagnostic("queue", "failed", "REDIS_URL cannot be read", "Use redis://HOST:PORT/0.")
    return Diagnostic("queue", "ok", "Redis answers at REDIS_URL")
