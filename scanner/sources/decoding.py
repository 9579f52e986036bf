"""Turning a file's bytes into text, however it was saved."""

# Those that people save code in. Under EBCDIC or UTF-7, a crafted comment could change how the code beside it reads.
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "iso-8859-15", "cp1251", "koi8-r", "shift_jis", "euc-jp", "gbk", "big5", "euc-kr",
)  # fmt: skip
_SAMPLE_BYTES = 8192


def decode_source(data: bytes) -> str:
    """Never fails. Every line ends in `\\n`, so `.split("\\n")` gives the lines that findings name."""
    text = data.decode(_encoding_of(data) or "utf-8", errors="replace").lstrip("\ufeff").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")


def is_binary(data: bytes) -> bool:
    sample = data[:_SAMPLE_BYTES]
    return b"\0" in sample and _encoding_of(sample) is None


def _encoding_of(data: bytes) -> str | None:
    if b"\0" not in data and data.decode(errors="ignore").encode() == data:  # valid UTF-8 is never guessed at
        return "utf-8"
    import chardet  # most scans do without

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
