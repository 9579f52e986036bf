"""Where nothing shows who wrote a value, its name is the only evidence."""

import re

from scanner.dataflow.taint import Taint

_ANYONES = "comment|bio|biography|review|feedback|username|query|search|note"
_OFTEN = "message|content|body|text|about|about_me|description|signature|post|reply|answer|first_name|last_name"
_SOMETIMES = "(?:nick|display|full)?name|title|email|subject|address|author|company|memo|reason|summary|caption"

_BY_ANYONE = re.compile(rf"(?i)(?:^|_)(?:{_ANYONES})s?$")
_FREE_TEXT = re.compile(rf"(?i)(?:^|_)(?:{_ANYONES}|{_OFTEN})s?$")
_TYPED_IN = re.compile(rf"(?i)(?:^|_)(?:{_ANYONES}|{_OFTEN}|{_SOMETIMES})s?$")
_OF_THE_APPLICATION = re.compile(r"(?i)(?:^|_)(?:help|error|label|alt|html|rendered|safe|clean|cleaned|sanitized)_")


def last_name(taint: Taint) -> str:
    names = (taint.root.partition(":")[0], *taint.path)  # a stored value's root ends in its row
    return next(filter(str.isidentifier, reversed(names)), taint.root)


def is_written_by_users(name: str) -> bool:
    return bool(_BY_ANYONE.search(name))


def is_free_text(name: str) -> bool:
    """Whether a record's field of that name holds prose."""
    return bool(_FREE_TEXT.search(name)) and not _OF_THE_APPLICATION.search(name)


def is_typed_in(name: str) -> bool:
    """Whether a record's field of that name is filled in from a text box."""
    return bool(_TYPED_IN.search(name)) and not _OF_THE_APPLICATION.search(name)
