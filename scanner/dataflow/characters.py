"""Which attacks are impossible without which characters."""

from collections.abc import Set

from scanner.dataflow.taint import IN_ATTRIBUTE, NO_DOTS, NO_DOUBLE_QUOTE, NO_QUOTE, NO_TAGS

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


def harmless_without(absent: Set[str]) -> frozenset[str]:
    return frozenset(kind for kind, groups in _NEEDS.items() if any(absent >= set(group) for group in groups))


def harmless_without_text(absent: str) -> frozenset[str]:
    if absent in ("..", "../", "/..", "..\\"):
        return frozenset({NO_DOTS})  # it may still be absolute
    return harmless_without({absent}) if len(absent) == 1 else frozenset()


def stays_in_its_place(facts: Set[str]) -> bool:
    """Whether text can neither open a tag nor end the attribute that it was put in."""
    ends_a_value = any(
        IN_ATTRIBUTE[quote] in facts and lacking not in facts
        for quote, lacking in (('"', NO_DOUBLE_QUOTE), ("'", NO_QUOTE))
    )
    return NO_TAGS in facts and not ends_a_value and IN_ATTRIBUTE[""] not in facts
