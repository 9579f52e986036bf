"""Defences that are seldom simple enough to prove right. A flow through one is kept, as a lead."""

import re

from scanner.dataflow.frame import Frame
from scanner.model import ir
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name, option, original_spelling
from scanner.program.targets import Variable

# A host is held against something, or handed to what may do so. That there is one says nothing.
_JUDGES_A_HOST = (
    r"(?i:host(?:name)?)(?:\.\w+\(\))?(?: (?:not )?in | [=!]==? (?!None|null|undefined|\"\"|'')|\.(?i:endswith|match))"
    r"|\w(?<!\blen)(?<!\bbool)(?<!\bstr)(?<!Error)(?<!\bprint)\((?:[^()\n]*, )?(?:[\w.()]*\.)?host(?:name)?[,)]"
)
# What a function does that may make data safe for each kind: it tests an address's host, or quotes a formula.
_SIGNS = {
    "path": re.compile(  # it keeps paths in a folder, if it has been given one
        r"(?m)^\s*if (?:self\.)?\w*(?:allowed|root|workspace|restrict|sandbox)\w*(?: is not None)?:\n"
        r"(?:.*\n){0,4}.*(?:relative_to|commonpath|under|within|inside).*\n(?:.*\n){0,2}\s*raise "
    ),
    "redirect": re.compile(
        r"""(?m)^\s*(?:if|return)\b.*(?:\.(?:netloc|hostname|origin)\b.*(?:[=!]=| in )|["']//["']|\^\\?/(?:\[|\(\?!))"""
        r"|\burl_map\b|\bis_valid_path\(|\bResolver404\b"  # or whether it is one of the app's own routes
        r"|\.IsAbs\(\)"
    ),
    "ssrf": re.compile(
        r"\.Is(?:Private|Loopback)\(|\.Lookup(?:IP|Host)\w*\(|"
        r"\.is_(?:private|global|loopback)\b|\.is(?:Loopback|SiteLocal)Address\(|169\.254\."
        rf"|(?s:\A(?=.*\.hostname\b)(?=.*\b(?:throw|raise) ).*(?:{_JUDGES_A_HOST}))"
    ),
    "nosql": re.compile(
        r"""/\^\\\$/|(?i:startswith)\(["']\$["']\)|\[0\] [=!]==? ["']\$["']"""
    ),  # it looks for operators
    "formula": re.compile(r"""["`]'["{$]"""),
}
_CLIENTS = frozenset({"Client", "AsyncClient", "ClientSession"})
_TESTS_THE_ADDRESS = re.compile(r"\.is_(?:private|global|loopback|link_local)\b")
_NAMED_AS_GUARDED = re.compile(r"(?<![Uu]n)[Ss]afe|SSRF|[Ss]srf|PublicOnly")
_KINDS_IN_NAMES = {
    "sql": re.compile(r"(?i)sql|^(?:real_)?escape_?(?:string|literal|id|identifier)?$"),  # as drivers name theirs
    "command": re.compile(r"(?i)shell"),
}
_MOST_UNITS = 40  # that are read for one transport


def unproven(*kinds: str) -> frozenset[str]:
    """The facts of data that may have been made safe for these kinds. `*` is any kind."""
    return frozenset(f"?{kind}" for kind in kinds)


MAY_FIT_QUOTES = "?quoted sql"  # it may have been escaped for a quoted value, which helps nowhere else
BY_NAME = unproven("*", "by name")  # nothing but the name of a call out of sight says so


def hoped_of(name: str) -> frozenset[str]:
    """The facts of what such a call is given. `escape_sql` also says what it is for."""
    return BY_NAME | unproven(*(kind for kind, said in _KINDS_IN_NAMES.items() if said.search(name)))


def kinds_defended(frame: Frame) -> tuple[str, ...]:
    """By what it does itself, or by the test whose verdict it returns."""
    if not frame.unit.parameters:
        return ()
    text = "\n".join(frame.unit.text)
    kinds = {kind for kind, sign in _SIGNS.items() if sign.search(text)}
    if defences := {spelt: each.summary for spelt, each in frame.callees.items() if each.summary.may_clear}:
        returned = (node for node in ir.walk(tuple(outline_of(frame.unit).returned)) if isinstance(node, ir.Call))
        tests = filter(None, (defences.get(spelling(call.callee)) for call in returned))
        kinds.update(kind for test in tests if not test.returned.all_taints() for kind in test.may_clear)
    return tuple(sorted(kinds))


def is_guarded_client(frame: Frame, spelt: str) -> bool:
    """Whether the call is on an HTTP client, and each one that is made here may refuse private addresses."""
    if not isinstance(frame.program.resolve(frame.unit_id, ir.Name(0, spelt.partition(".")[0])), Variable):
        return False
    parent = frame.program.scope(frame.unit_id.path).parent(frame.unit)
    units = (frame.unit, *([parent] if parent and parent.kind == "function" else []))
    clients = [call for unit in units for call in outline_of(unit).calls if called_name(call) in _CLIENTS]
    return bool(clients) and all(_may_refuse(frame, option(c, "transport", "connector", "resolver")) for c in clients)


def _may_refuse(frame: Frame, transport: ir.Expr | None) -> bool:
    program = frame.program
    for made in (node.callee for node in ir.walk(transport) if isinstance(node, ir.Call)):
        definition = program.definition(frame.unit_id, made)
        units = program.with_descendants([definition]) if definition else []
        for unit_id in units:  # grows as it goes
            units += [each for each in program.callees(unit_id) if each not in units][
                : max(_MOST_UNITS - len(units), 0)
            ]
            if any(map(_TESTS_THE_ADDRESS.search, program.unit(unit_id).text)):
                return True
        if definition is None and _NAMED_AS_GUARDED.search(original_spelling(made)):
            return True
    return False
