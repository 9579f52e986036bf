"""Options that several commands share, and writing their results."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from flawdash.site.home import home_folder
from scanner.context.layout import PIPELINES
from scanner.context.scope import DEFAULT_SCOPE, SCOPES
from scanner.model.errors import InputError
from scanner.scan.cache import Cache


def positive_integer(text: str) -> int:
    if not text.isascii() or not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def add_source_options(parser: argparse.ArgumentParser) -> None:
    """Adds `path`, `exclude`, `include`, `rules`, `jobs` and `no_cache`."""
    parser.add_argument("path", type=_source_path, metavar="PATH", help="a folder or a file")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="GLOB", help="skip what matches, as in .gitignore; repeatable"
    )
    parser.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="GLOB",
        help="read what would be skipped as vendored, generated or minified; repeatable",
    )
    parser.add_argument(
        "--rules", action="append", default=[], type=Path, metavar="FILE", help="your own rules, as TOML; repeatable"
    )
    parser.add_argument(
        "--jobs", type=positive_integer, default=usable_cores(), metavar="N", help="processes (default: every core)"
    )
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write any cache")


def add_review_options(parser: argparse.ArgumentParser) -> None:
    """Adds `pipeline`, `scope` and `no_suppressions`: with the source's options, all that decides a prompt."""
    parser.add_argument("--pipeline", choices=PIPELINES, help="default: vote for a model, none for the built-in judge")
    parser.add_argument(
        "--scope",
        choices=SCOPES,
        default=DEFAULT_SCOPE,
        help="what a model is shown: each finding; also what the analysis cannot decide (the default); or everything",
    )
    parser.add_argument("--no-suppressions", action="store_true", help="disregard `flawdash: ignore` comments")


def add_dashboard_options(parser: argparse.ArgumentParser, required: bool = False) -> None:
    """Adds `server`, `corpus`, `ref` and `commit`."""
    add = parser.add_argument_group("dashboard").add_argument
    add(
        "--server",
        metavar="URL",
        required=required,
        help="send it there and honour its decisions, with FLAWDASH_TOKEN",
    )
    add("--corpus", metavar="NAME", default="", help="default: the folder's name")
    add("--ref", default="", help="default: the branch that CI or git names")
    add("--commit", default="", help="default: the commit that CI or git names")


def _source_path(text: str) -> Path:
    if not text:  # an unset variable in a script, which must not stand for the current folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def analysis_cache(arguments: argparse.Namespace) -> Cache | None:
    return None if arguments.no_cache else Cache(home_folder() / "cache")


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str] = ("text", "json")) -> None:
    """Adds `output`, and `format` if there are any."""
    if formats:
        parser.add_argument("--format", choices=formats, default="text", help="default: text")
    parser.add_argument("--output", type=_writable_file, metavar="FILE", help="default: standard output")


def _writable_file(text: str) -> Path | None:
    """Checked before the work starts, so that a typing slip does not cost a paid run."""
    if text == "-":
        return None
    path = Path(text)
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is a folder, not a file")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {path.parent} does not exist")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"no permission to write {text}")
    return path


def write_output(text: str, output: Path | None) -> None:
    """Write UTF-8 whatever the locale. A file is replaced whole or not at all."""
    data = text.encode(errors="backslashreplace")
    if output is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    try:
        if output.is_symlink() or (output.exists() and not output.is_file()):  # such as /dev/stdout
            output.write_bytes(data)
        else:
            _replace(output, data)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error


def _replace(output: Path, data: bytes) -> None:
    draft = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
