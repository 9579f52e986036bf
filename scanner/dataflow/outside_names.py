"""When a file's name that no request brought is still not to be trusted: a caller's, a parsed file's or a server's."""

import re

from scanner.dataflow.taint import BELOW, CONTENT, DECODED, IN_OWN_FOLDER, JOINED, NO_DOTS, PARSED, SERVED, Taint
from scanner.rules.schema import Kind

_A_KEY = re.compile(r"[ _](?:key|s?id|slug|token|digest|username|lang|lng|locale)$|[a-z](?:Id|Key)$")
_AN_ADDRESS = re.compile(r"(?i)(?:ur[il]|href|link)$")
_PARSES_AN_ADDRESS = frozenset({"urlparse", "urlsplit"})
_AN_ENTRY = re.compile(r"(?:[ _](?:file)?name| (?:rel\w*)?path|[ _]version|[ _]uri| namespace)$")
_A_SENT_NAME = re.compile(r"(?i)(?:attach|upload|message|msg|mail|payload|media).* file_?name$")
_SETTINGS = re.compile(r"(?i)conf|cfg|settings")
_A_METHOD = re.compile(r"\.(?!__init__|constructor)")
_FARTHEST_NAME = 3  # functions
_A_NAME = re.compile(r"(?:^| )(?:name|file_?name|path)$")
_SERVES = re.compile(r"(?i)static|serve(?!r)|upload|asset|attachment|storage")  # by the name of the public function
_UNPACKS = re.compile(r"(?i)extract|unpack|unzip|untar")


def counts_from_callers(kind: Kind, taint: Taint) -> bool:
    """Whoever passes a path means one. A key, or a name in a file that is read, is not meant to leave its folder."""
    if kind.library != "joined":
        return kind.library != "never"
    if taint.facts.isdisjoint((JOINED, BELOW)):
        return False
    function = taint.steps[0].note.rpartition(" ")[2]
    is_near = _is_near(taint)
    if CONTENT in taint.facts:  # the user's own settings may name any file
        return bool(taint.path) and PARSED in taint.facts and is_near and not _SETTINGS.search(taint.root)
    if DECODED in taint.facts and (taint.path or is_near):
        return True
    if is_near and (NO_DOTS in taint.facts or _is_the_path_of_an_address(taint)):
        return True  # with a test for `..`, the library shows that it does not trust it
    is_a_name = bool(_A_NAME.search(taint.path[-1] if taint.path else taint.root))
    if taint.path:
        is_sent = is_near and _A_SENT_NAME.search(" ".join((taint.root, *taint.path)))
        return bool(is_sent or (is_a_name and _UNPACKS.search(function)))
    is_in_a_store = IN_OWN_FOLDER in taint.facts and is_near and bool(_A_METHOD.search(function))
    is_a_key = _A_KEY.search(taint.root) and (JOINED in taint.facts or is_near)
    return bool(
        is_a_key or (is_a_name and _SERVES.search(function)) or (is_in_a_store and _AN_ENTRY.search(taint.root))
    )


def is_named_by_a_server(taint: Taint) -> bool:
    return taint.facts >= {BELOW, SERVED} and _is_near(taint)


def _is_the_path_of_an_address(taint: Taint) -> bool:
    is_an_address = bool(_AN_ADDRESS.search(taint.root)) or not _PARSES_AN_ADDRESS.isdisjoint(taint.path)
    return is_an_address and not {"path", "2"}.isdisjoint(taint.path)


def _is_near(taint: Taint) -> bool:
    return len({step.site.unit_id for step in taint.steps}) <= _FARTHEST_NAME
