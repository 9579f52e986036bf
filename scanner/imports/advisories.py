"""Which advisory and package a dependency scanner's result is about. SARIF has no field for either."""

import re
from typing import Any
from urllib.parse import unquote

from scanner.formats.json_input import dig, string
from scanner.formats.run_fields import text_field

_ADVISORY = re.compile(r"GHSA(?:-\w{4}){3}|(?:CVE|OSV|PYSEC|GO|RUSTSEC|MAL)-\d{4}-\d+|SNYK-[\w-]+")
_PACKAGE_URL = re.compile(r"pkg:[\w.+-]+/(@?[^@?#\s]+)")
_IN_MESSAGES = (
    re.compile(r"^Package '(@?[^@']+)"),  # OSV-Scanner
    re.compile(r"\b[Pp]ackage: ([^\s,]+)"),  # Trivy and Grype
    re.compile(r"\breports (\S+) at version\b"),  # older Grype
    re.compile(r"\bvulnerable (\S+) package\b"),  # Snyk
)


def advisory_in(rule_id: str) -> str:
    """Grype adds the package to the id."""
    found = _ADVISORY.match(rule_id)
    return found[0] if found else ""


def package_of(result: Any, rule: Any, message: str) -> str:
    """Without its version: an upgrade that is still vulnerable leaves the same finding."""
    for holder in (result, rule):
        if name := text_field(dig(holder, "properties", "packageName") or dig(holder, "properties", "package")):
            return name
    urls = (
        dig(result, "properties", "purl"),
        dig(result, "locations", 0, "logicalLocations", 0, "fullyQualifiedName"),
    )
    matches = (*(each.search(message) for each in _IN_MESSAGES), *(_PACKAGE_URL.match(string(url)) for url in urls))
    return next((text_field(unquote(found[1])) for found in matches if found), "")
