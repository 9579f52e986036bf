"""Reads one rules file, and says what is wrong with it in its writer's terms."""

import codecs
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from scanner.model.errors import InputError
from scanner.rules import schema
from scanner.rules.names import expand
from scanner.rules.schema import RuleFile

LARGEST_FILE = 2**20  # bytes
SHARED_RULES = Path(__file__).parent  # those that hold for every language

_TABLES: dict[str, type[schema.Table]] = {
    "kind": schema.Kind,
    "source": schema.Source,
    "entry": schema.Entry,
    "sink": schema.Sink,
    "sanitiser": schema.Sanitiser,
    "validator": schema.Validator,
    "propagator": schema.Propagator,
    "renderer": schema.Renderer,
    "guard": schema.Guard,
    "operation": schema.Operation,
    "misuse": schema.Misuse,
}
_PLACE = re.compile(r" - at `(?:key` in `)?\$\.?(\w*)(?:\[(\d+)\])?\.?(\w*).*`$")
_ARGUMENT = re.compile(r"(\*\*?|[\w$]+)(\.[^.\s]+)*", re.ASCII)
_TOML_WORDS = {
    "`object`": "a table",
    "`array`": "a list",
    "`str`": "text",
    "`int`": "a number",
    "`bool`": "true or false",
}


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"cannot read the rules file {path}: {error.strerror}") from error
    if len(data) > LARGEST_FILE:
        raise InputError(f"{path}: a rules file may hold at most {LARGEST_FILE:,} bytes")
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if utf16 else "utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def read_rule_file(text: str, origin: str, default_language: str) -> RuleFile:
    return _converted(_parsed(text, origin), origin, default_language)


def read_rule_files(text: str, origin: str, languages: Sequence[str]) -> list[tuple[RuleFile, str]]:
    """A user's file, for the first language by default, then what it has under `[[LANGUAGE.TABLE]]`, with origins."""
    document = _parsed(text, origin)
    parts = {name: document.pop(name) for name in languages if isinstance(document.get(name), dict)}
    files = [(_converted(document, origin, languages[0]), origin)]
    for name, part in parts.items():
        files.append((_converted(part, f"{origin}: {name}", name), f"{origin}: {name}"))
    return files


def _parsed(text: str, origin: str) -> dict[str, Any]:
    if len(text) > LARGEST_FILE:
        raise InputError(f"{origin}: a rules file may hold at most {LARGEST_FILE:,} bytes")
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    except ValueError as error:
        raise InputError(f"{origin}: not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{origin}: not valid TOML: nested too deeply") from error


def _converted(document: dict[str, Any], origin: str, default_language: str) -> RuleFile:
    if "sanitizer" in document and "sanitiser" not in document:
        document["sanitiser"] = document.pop("sanitizer")
    try:
        return msgspec.convert({"language": default_language} | document, RuleFile)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {_explain(str(error))}") from error


def check_rule_file(file: RuleFile, origin: str, kinds: Collection[str], marks: Mapping[str, str]) -> None:
    """Refuse what the types allow but could never match. `marks` has each language, with its mark of a decorator."""
    for problem in _problems(file, kinds, marks):
        raise InputError(f"{origin}: {problem}")


def _problems(file: RuleFile, kinds: Collection[str], marks: Mapping[str, str]) -> Iterator[str]:
    if file.language not in marks:
        yield f"language {file.language!r} is not one of {', '.join(marks)}"
    yield from _bad_names((*file.aliases, *file.aliases.values(), *file.conventional, *file.parameters.values()))
    yield from _bad_names((*file.protections, *file.exits, *file.conversions))
    yield from _bad_names([name for names in file.channels.values() for name in names])
    for table in _TABLES:
        for number, rule in enumerate(getattr(file, table), 1):
            for problem in _rule_problems(rule, marks[file.language], kinds):
                yield f"[[{table}]] number {number}: {problem}"


def _rule_problems(rule: schema.Table, mark: str, kinds: Collection[str]) -> Iterator[str]:
    yield from _bad_names(getattr(rule, "names", ()))
    for name in getattr(rule, "names", ()):
        if mark and name.startswith(mark):
            yield f"{name!r} would never match: write it without the `{mark}`"
        if name.endswith("()") and getattr(rule, "on", "call") == "call":
            yield f"{name!r} would never match: write it without the last `()`"
    try:
        re.compile(getattr(rule, "matching", ""))
    except re.error as error:
        yield f"`matching` is not a regular expression: {error}"
    for kind in (rule.kind,) if isinstance(rule, schema.Sink) else getattr(rule, "clears", ()):
        if kind not in kinds:
            yield f"kind {kind!r} is not one of {', '.join(sorted(kinds))}"
    for argument in (*getattr(rule, "arguments", ()), *getattr(rule, "when", ()), *getattr(rule, "unless", ())):
        if not _ARGUMENT.fullmatch(str(argument)):
            yield f'argument {argument!r} is not a position from 0, a keyword, "self", "*" or "**"'


def _bad_names(patterns: Collection[str]) -> Iterator[str]:
    for pattern in patterns:
        try:
            expand(pattern)
        except ValueError as error:
            yield f"{pattern!r} {error}"


def _explain(message: str) -> str:
    place = _PLACE.search(message)
    table, index, key = place.groups() if place else ("", None, "")
    cause = message[: place.start()] if place else message
    shape = _TABLES.get(table, RuleFile) if index else RuleFile
    if cause.startswith("Object contains unknown field"):
        cause = f"unknown key {cause.split('field ', 1)[1]}; the keys are {', '.join(shape.__struct_fields__)}"
    elif cause.startswith("Invalid enum value"):
        allowed = next(field.type for field in msgspec.structs.fields(shape) if field.name == key)
        cause = f"{cause.split('value ', 1)[1]} is not one of {', '.join(_choices(allowed))}"
    elif table in _TABLES and not index:
        cause = f"write each one under [[{table}]], with two brackets"
    else:
        cause = cause.replace("Object missing required field", "missing the key").replace("Expected", "expected")
        for word, plain in _TOML_WORDS.items():
            cause = cause.replace(word, plain)
    where = f"[[{table}]] number {int(index) + 1}" if index and table in _TABLES else table and f"`{table}`"
    return ": ".join(part for part in (where, key and f"`{key}`", cause) if part)


def _choices(annotation: object) -> list[str]:
    if isinstance(annotation, str):
        return [annotation]
    return [choice for inner in getattr(annotation, "__args__", ()) for choice in _choices(inner)]
