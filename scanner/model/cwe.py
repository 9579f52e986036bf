"""Weakness names and families, from MITRE's Common Weakness Enumeration (`cwe.tsv` holds its notice)."""

import re
from functools import cache
from pathlib import Path

from scanner.model.findings import Family, Finding

MAX_CWE = 9999

# A weakness belongs to the family of its nearest ancestor here.
_ROOTS: dict[Family, tuple[int, ...]] = {
    "injection": (74, 117, 470, 611, 776, 1321),
    "xss": (79, 692),
    "path": (22, 41, 59, 73, 98, 434),
    "ssrf": (918,),
    "deserialization": (502,),
    "authentication": (255, 287, 347, 384, 565, 613),
    "authorization": (264, 284, 915),
    "crypto": (295, 310, 311, 320, 326, 327, 330),
    "secrets": (260, 540, 798, 1392),
    "configuration": (15, 16, 215, 346, 352, 489, 548, 605, 614, 732, 756, 942, 1021, 1188, 1275, 1327),
    "other": (),
}
_ONE_FLAW = ("xss", "path", "ssrf", "deserialization", "secrets")
_INTERCHANGED = (
    (78, 77, 88, 94, 95, 96, 1336), (89, 564, 943), (611, 776, 827), (327, 326, 328, 916), (330, 338), (295, 297),
    (489, 215), (862, 306, 284, 285), (639, 863), (347, 345), (942, 346), (1333, 730), (209, 497), (532, 312),
)  # fmt: skip
# Where MITRE's own name is too long for a list.
_SHORT_NAMES = {
    113: "HTTP Header Injection",
    117: "Log Injection",
    134: "Format String Injection",
    200: "Data Exposure",
    204: "User Enumeration",
    209: "Revealing Error Message",
    256: "Plaintext Password Storage",
    295: "Unverified Certificate",
    306: "Missing Authentication",
    307: "Unthrottled Login",
    312: "Cleartext Storage",
    319: "Cleartext Transmission",
    321: "Hard-coded Key",
    326: "Weak Encryption Strength",
    327: "Weak Cryptography",
    328: "Weak Hash",
    329: "Predictable IV",
    330: "Weak Randomness",
    338: "Weak Random Generator",
    347: "Unverified Signature",
    352: "Cross-site Request Forgery",
    434: "Unrestricted File Upload",
    502: "Unsafe Deserialization",
    532: "Sensitive Data in Logs",
    565: "Trusted Cookie Value",
    598: "Sensitive Data in a URL",
    611: "XML External Entities",
    613: "Long-lived Session",
    614: "Cookie Without Secure",
    639: "Missing Ownership Check",
    640: "Weak Password Recovery",
    732: "Loose Permissions",
    798: "Hard-coded Credentials",
    915: "Mass Assignment",
    916: "Weak Password Hash",
    918: "Server-side Request Forgery",
    942: "Permissive CORS Policy",
    943: "NoSQL Injection",
    1004: "Cookie Without HttpOnly",
    1021: "Clickjacking",
    1275: "Cookie Without SameSite",
    1333: "Slow Regular Expression",
    1336: "Template Injection",
}
_FAMILY_OF_ROOT = {cwe: family for family, roots in _ROOTS.items() for cwe in roots}
_WRITTEN = re.compile(r"\s*(?:cwe[\s_:#\u2010-\u2015-]*)?0*([0-9]{1,4})(?![0-9]|\.[0-9])(?:\W.*)?", re.I | re.S)
_COMMON_NAME = re.compile(r"\('(.+)'\)$")


@cache
def family_of(cwe: int) -> Family:
    generation = [cwe]
    while generation:
        for ancestor in generation:
            if ancestor in _FAMILY_OF_ROOT:
                return _FAMILY_OF_ROOT[ancestor]
        generation = [int(parent) for child in generation for parent in _entry(child)[0].split()]
    return "other"


def topic_of(cwe: int) -> str:
    """The same for the CWEs that different tools give to one flaw."""
    if (family := family_of(cwe)) in _ONE_FLAW:
        return family
    return f"CWE-{next((group[0] for group in _INTERCHANGED if cwe in group), cwe)}"


def title_of(finding: Finding) -> str:
    return (finding.origin and finding.origin.title) or name_of(finding.cwe)


def name_of(cwe: int) -> str:
    """The name in common use, such as "SQL Injection", where there is one; else MITRE's full name."""
    name = _SHORT_NAMES.get(cwe) or _entry(cwe)[1]
    common = _COMMON_NAME.search(name)
    return common.group(1) if common else name


def cwe_url(cwe: int) -> str:
    return f"https://cwe.mitre.org/data/definitions/{cwe}.html"


def parse_cwe(written: object) -> int | None:
    """Read 89, "89", "CWE-089" or "CWE-89: SQL Injection"."""
    if isinstance(written, str):
        match = _WRITTEN.fullmatch(written)
        written = int(match.group(1)) if match else None
    if isinstance(written, bool) or not isinstance(written, int | float):
        return None
    return int(written) if 1 <= written <= MAX_CWE and written == int(written) else None


def _entry(cwe: int) -> tuple[str, str]:
    return _catalogue().get(cwe, ("", f"CWE-{cwe}" if cwe else "No CWE given"))


@cache
def _catalogue() -> dict[int, tuple[str, str]]:
    lines = Path(__file__).with_name("cwe.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {int(cwe): (parents, name) for cwe, parents, name in rows}
