"""Inline suppressions: `flawdash: ignore[CWE-89] reason`, in a comment."""

import re

from scanner.model.ir import Suppression

_DIRECTIVE = re.compile(r"flawdash:[ \t]*ignore(?![a-z])(?:[ \t]*\[([^\]\n]*)\])?(.*)", re.IGNORECASE)
# With no list in brackets a comment covers every CWE, which someone who wrote one of these did not mean.
_MEANT_AS_A_LIST = re.compile(r"^[-_]\w|^[\s:=-]*[\[({<\d]|CWE\W?\d", re.IGNORECASE)
_CWE = re.compile(r"(?:CWE-?)?([0-9]{1,5})", re.IGNORECASE)
_NEXT_COMMENT = re.compile(r"(?:^|\s)#(?![\d}])")  # another tool's, such as a linter's; "see #12" is a reason
_COMMENT_ENDS = ("*/", "-->", "#}", "--}}", "}}", "%>")


def read_suppression(comment: str, line: int) -> Suppression | None:
    """One that gives no reason, or whose list is anything but CWEs in brackets, is malformed: its reason is empty."""
    match = _DIRECTIVE.search(comment)
    if not match:
        return None
    reason = _NEXT_COMMENT.split(match[2])[0].strip()
    for end in _COMMENT_ENDS:
        reason = reason.removesuffix(end)
    reason = reason.strip(" \t:-–—")
    listed = [] if match[1] is None else [_CWE.fullmatch(word) for word in re.split(r"[,\s]+", match[1].strip(" ,"))]
    misplaced = match[1] is None and _MEANT_AS_A_LIST.search(match[2])
    if misplaced or not all(listed) or not any(character.isalnum() for character in reason):
        return Suppression(line, (), "")
    return Suppression(line, tuple(sorted({int(cwe[1]) for cwe in listed if cwe})), reason)
