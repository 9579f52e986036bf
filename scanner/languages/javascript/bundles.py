"""Scripts that are not the project's own source: minified bundles, and copies of libraries."""

import re

from scanner.sources.decoding import decode_source

_ASSET_FOLDER = re.compile(r"(?:^|/)(?:static|staticfiles|public|assets|www|wwwroot|js|libs)/")
_LIBRARY_NAME = re.compile(
    r"(?:^|/)(?:jquery(?:[.-][\w.-]+)?|(?:modernizr|lodash|underscore|backbone|moment|popper|htmx|d3|angular|vue|"
    r"react-dom|select2|materialize|raphael|html5shiv)(?:-[\d.]+)?)\.js$"
)
_VERSION = re.compile(r"\bv?\d+\.\d+\.\d+|\bv\d+\.\d+")
_LICENCE = re.compile(r"licen[sc]e|copyright|\(c\)", re.IGNORECASE)
_LONG_LINE = 1000


def bundle_reason(path: str, data: bytes) -> str | None:
    if _is_minified(data):
        return "minified"
    if _ASSET_FOLDER.search(path) and (_LIBRARY_NAME.search(path) or _has_release_banner(decode_source(data[:1024]))):
        return "vendored"
    return None


def _is_minified(data: bytes) -> bool:
    """Mostly long lines of code. One long line of data, such as an inline image, is not that."""
    long_lines = b"".join(line for line in data.splitlines() if len(line) > _LONG_LINE)
    punctuation = sum(long_lines.count(mark) for mark in (b";", b"("))
    return len(long_lines) * 2 > len(data) and punctuation * 100 > len(long_lines)


def _has_release_banner(start: str) -> bool:
    comment = start.partition("*/")[0] if start.lstrip().startswith("/*") else ""
    return bool(_VERSION.search(comment) and _LICENCE.search(comment))
