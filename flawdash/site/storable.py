"""Values in the shapes that both databases can hold."""

import re
import zlib
from typing import TypeVar

import msgspec

T = TypeVar("T")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and surrogates, which are not UTF-8."""
    return _UNSTORABLE.sub("\ufffd", text)


def pack(value: object) -> bytes:
    """Structs and containers of them, as compressed JSON for a binary column."""
    return zlib.compress(msgspec.json.encode(value), 3)


def unpack(packed: bytes | memoryview, shape: type[T]) -> T:
    return msgspec.json.decode(zlib.decompress(packed), type=shape)
