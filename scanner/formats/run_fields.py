"""The parts of a result, as scanners variously write them."""

import re
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from scanner.formats.json_input import items, string
from scanner.model.cwe import parse_cwe
from scanner.model.findings import Severity
from scanner.model.hashing import digest
from scanner.secrets import mask_text

MAX_TEXT = 500

_CWE = re.compile(r"\bcwe[-_: /]?0*(\d{1,5})\b", re.IGNORECASE)
_SEVERITIES: dict[str, Severity] = {
    "critical": "critical", "blocker": "critical",
    "high": "high", "error": "high",
    "medium": "medium", "moderate": "medium", "warning": "medium",
    "low": "low", "info": "low", "note": "low", "none": "low",
}  # fmt: skip
_WITHHELD = "requires login"  # what Semgrep writes in place of code and fingerprints


def cwes_named(*texts: Any) -> list[int]:
    """Those spelled out, as in `external/cwe/cwe-089` or `CWE-89: SQL Injection`."""
    return [cwe for text in texts for number in _CWE.findall(string(text)) if (cwe := parse_cwe(number))]


def cwes_in_field(field: Any) -> list[int]:
    """A field that is meant for CWEs may hold bare numbers too."""
    return [cwe for value in items(field) for cwe in map(parse_cwe, cwes_named(value) or [value]) if cwe]


def severity_of(word: Any) -> Severity | None:
    return _SEVERITIES.get(string(word).strip().lower())


def severity_of_score(score: Any) -> Severity | None:
    """GitHub's bands for `security-severity`."""
    if not re.fullmatch(r"[0-9]{1,2}(\.[0-9]+)?", str(score)) or not (number := float(score)):
        return None
    return "critical" if number >= 9 else "high" if number >= 7 else "medium" if number >= 4 else "low"


def path_of(written: Any) -> str:
    path = normalize("NFC", string(written).strip()).replace("\\", "/")
    path = re.sub(r"^/(?=[A-Za-z]:/)", "", re.sub("/+", "/", path))
    return "/".join(part for part in path.split("/") if part != ".")


def text_field(written: Any) -> str:
    return _masked(written[: 4 * MAX_TEXT]) if isinstance(written, str) else ""


@lru_cache(maxsize=4096)  # every result of a rule repeats its words
def _masked(text: str) -> str:
    return mask_text(" ".join(string(text).split()))[:MAX_TEXT]


def hash_of(written: Any) -> str:
    """Of code or a fingerprint, whitespace aside; empty if there is none."""
    text = string(written)
    return digest("".join(text.split()))[:16] if text.strip() not in ("", _WITHHELD) else ""
