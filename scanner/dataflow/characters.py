"""Which attacks are impossible without which characters."""

from collections.abc import Iterable, Set

from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import (
    AS_A_FOLDER,
    BARE_NAME,
    ENCODED_FOR,
    ENDS_A_HOST,
    FITS_A_BARE_VALUE,
    FITS_A_SCRIPT,
    IN_A_HOST,
    IN_A_SCRIPT,
    IN_ATTRIBUTE,
    KEEPS,
    MARKUP,
    NO_DOTS,
    NO_DOUBLE_QUOTE,
    NO_PARENT,
    NO_QUOTE,
    NO_TAGS,
    OWN_QUOTES,
    RELATIVE,
    Taint,
)
from scanner.rules.schema import Sanitiser

# A kind is harmless in text that lacks every character of any one of its groups.
_NEEDS: dict[str, tuple[str, ...]] = {
    "sql": ("' (",),
    NO_QUOTE: ("'",),
    "xpath": ("'",),
    "nosql": ("'$",),
    NO_DOUBLE_QUOTE: ('"',),
    NO_TAGS: ("<",),
    "html": ("<\"'",),
    "xml": ("<",),
    "path": ("/", "."),
    "upload": (".",),
    "header": ("\n",),
    "log": ("\n",),
    "ldap": ("(*",),
    "template": ("{",),
    "format": ("{",),
    "command": (";|&$`",),
    "option": ("-", "= "),
    "code": ("(",),
    "regex": ("(*",),
    "ssrf": (".:",),
    "redirect": ("/",),
    "deserialization": ("\n!(",),
    "formula": ("=",),
    "session": ("<'",),
    "prototype": ("_",),
}
_PLACES = {
    "between tags": ("html", {NO_TAGS}),
    "in double quotes": ("html", {NO_TAGS, NO_DOUBLE_QUOTE}),
    "in quotes": ("sql", {NO_QUOTE}),
    "outside quotes": ("", {OWN_QUOTES}),
    "in script strings": ("", {FITS_A_SCRIPT}),
    "in unquoted attributes": ("", {FITS_A_BARE_VALUE}),
}
_LEFT_OPEN = {".": ENCODED_FOR, "..": {"path": BARE_NAME}, "<": {"html": KEEPS["<"]}}


def cleared_by(rule: Sanitiser, all_kinds: frozenset[str]) -> frozenset[str]:
    """The facts of a sanitiser's result."""
    facts = frozenset(rule.clears) or all_kinds
    for place in filter(None, (rule.only, rule.also)):
        in_full, in_its_place = _PLACES[place]
        facts = facts - {in_full} | in_its_place
    return keeping(facts, rule.keeps)


def keeping(facts: frozenset[str], kept: Iterable[str]) -> frozenset[str]:
    for mark in kept:
        weaker = _LEFT_OPEN.get(mark, {})
        facts = frozenset(weaker.get(fact, fact) for fact in facts) | ({KEEPS[mark]} if mark in KEEPS else set())
    return facts | {RELATIVE} if BARE_NAME in facts else facts


def is_clean_enough(danger: Danger, taint: Taint) -> bool:
    """Whether what a sanitiser left in the data is of no use where it has come to stand."""
    facts = taint.facts
    if danger.kind == "html":
        return stays_in_its_place(facts) or (KEEPS["<"] in facts and MARKUP not in facts and not danger.in_a_page)
    if danger.kind == "path" and BARE_NAME in facts:
        is_a_folder = (danger.folder or AS_A_FOLDER in facts) and NO_PARENT not in facts
        return not is_a_folder or taint.origin not in ("request", "parameter")
    if ENCODED_FOR.get(danger.kind) in facts:
        return ENDS_A_HOST not in facts and not (IN_A_HOST in facts and KEEPS["/"] in facts)
    return False


def harmless_without(absent: Set[str]) -> frozenset[str]:
    return frozenset(kind for kind, groups in _NEEDS.items() if any(absent >= set(group) for group in groups))


def harmless_without_text(absent: str) -> frozenset[str]:
    if absent in ("..", "../", "/..", "..\\"):
        return frozenset({NO_DOTS})  # it may still be absolute
    return harmless_without({absent}) if len(absent) == 1 else frozenset()


def stays_in_its_place(facts: Set[str]) -> bool:
    """Whether text can neither open a tag nor end the attribute or the string that it was put in."""
    ends_a_value = any(
        (IN_ATTRIBUTE[quote] in facts or IN_A_SCRIPT[quote] in facts) and lacking not in facts
        for quote, lacking in (('"', NO_DOUBLE_QUOTE), ("'", NO_QUOTE))
    )
    return NO_TAGS in facts and not ends_a_value and IN_ATTRIBUTE[""] not in facts
