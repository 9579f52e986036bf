"""Turning a file's bytes into text, however it was saved."""

import codecs
import re

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_CODING_LINE = re.compile(rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_NOT_CHARACTER_SETS = frozenset({"idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape"})
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x20)])
_SAMPLE_BYTES = 8192


def decode_source(data: bytes) -> str:
    """Never fails. Every line ends in `\\n`, so `.split("\\n")` gives the lines that findings name."""
    text = _decode(data).lstrip("\ufeff").removesuffix("\x1a")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", " ")


def is_binary(data: bytes) -> bool:
    """A stray NUL does not make source binary: that would be an easy way to hide a file from the scan."""
    sample = data[:_SAMPLE_BYTES]
    if b"\0" not in sample:
        return False
    if encoding := _wide_encoding(sample):
        sample = sample.decode(encoding, errors="replace").encode()
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    return controls > max(2, len(sample) // 50)


def _decode(data: bytes) -> str:
    if encoding := _wide_encoding(data):
        return data.decode(encoding, errors="replace")
    for encoding in (_declared_encoding(data), "utf-8", "cp1252"):
        try:
            return data.decode(encoding).encode(errors="replace").decode()
        except (UnicodeError, LookupError):
            continue
    return data.decode("latin-1")


def _wide_encoding(data: bytes) -> str | None:
    """The encoding that a byte order mark names, or UTF-16 where every other byte is zero."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if b"\0" not in data[:_SAMPLE_BYTES]:
        return None
    even, odd = data[:_SAMPLE_BYTES:2], data[1:_SAMPLE_BYTES:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) * 2 > len(high) and low.count(0) * 20 < len(low):
            return encoding
    return None


def _declared_encoding(data: bytes) -> str:
    match = _CODING_LINE.match(data[:1024])
    try:
        name = codecs.lookup(match[1].decode()).name if match else "utf-8"
    except LookupError:
        return "utf-8"
    # The line was just read as ASCII, so an encoding that is wider than that is a false claim.
    return "utf-8" if name in _NOT_CHARACTER_SETS or name.startswith(("utf-16", "utf-32")) else name
