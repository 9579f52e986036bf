"""Reading JSON that users bring, within limits."""

import json
import re
from itertools import accumulate
from pathlib import Path
from typing import Any

from scanner.model.errors import InputError
from scanner.sources.snapshot import decode_source

MAX_INPUT_BYTES = 100 * 1024 * 1024
MAX_JSON_DEPTH = 100

_NOT_BRACKETS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++)++', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_input(path: Path) -> bytes:
    """One byte past the limit at most, which is enough for `text_of` to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def text_of(data: bytes, name: str) -> str:
    if len(data) > MAX_INPUT_BYTES:
        raise InputError(f"{name} is too large: the limit is {MAX_INPUT_BYTES >> 20} MiB")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{name} is a workbook or an archive: unpack it, or save it as CSV or JSON")
    text = decode_source(data)
    if not text.strip():
        raise InputError(f"{name} is empty")
    return text


def parse_json(text: str, name: str) -> Any:
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
    if any(depth > MAX_JSON_DEPTH for depth in depths):
        raise InputError(f"{name} is nested too deeply: the limit is {MAX_JSON_DEPTH} levels")
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg.lower()})") from error
    except ValueError as error:
        raise InputError(f"{name} holds a number that is too long") from error


def dig(value: Any, *path: str | int) -> Any:
    """The value at `path`, or None where the document has another shape."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and 0 <= step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def items(value: Any) -> list[Any]:
    """A list; a lone value counts as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def string(value: Any) -> str:
    """Text that any database can store."""
    return _SURROGATE.sub("\ufffd", value).replace("\0", "\ufffd") if isinstance(value, str) else ""


def whole_number(value: Any) -> int | None:
    """Spreadsheets and data frames write 22 as `22.0`, `22,00` or `2.2E+01`."""
    if isinstance(value, str) and re.fullmatch(r"\s*\+?\d{1,10}([.,]0+|([.,]\d+)?[eE]\+?\d\d?)?\s*", value):
        value = float(value.replace(",", "."))
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return int(value) if is_number and 0 <= value < 2**31 and value == int(value) else None
