"""String building: which data goes in, and what the constant text around it makes of it."""

import re
from collections.abc import Callable, Sequence
from string import Formatter

from scanner.dataflow.taint import (
    AFTER_A_HOST,
    ANY,
    AS_A_FOLDER,
    BARE_NAME,
    BELOW,
    COMPARED,
    ENDS_A_HOST,
    FITS_A_BARE_VALUE,
    FITS_A_SCRIPT,
    IN_A_BARE_VALUE,
    IN_A_HOST,
    IN_A_NAME,
    IN_A_SCRIPT,
    IN_ATTRIBUTE,
    IN_OWN_FOLDER,
    JSON,
    KEEPS,
    MARKUP,
    NO_FACTS,
    NO_QUOTE,
    OPAQUE,
    OWN_QUOTES,
    QUOTED,
    TEXT,
    UNQUOTED,
    Taint,
    distinct,
    joined,
)
from scanner.dataflow.values import HOLE, UNKNOWN, Value, constant
from scanner.model.findings import Step
from scanner.model.ir import Site

LONGEST_CONSTANT = 4000
INTO_TEXT, INTO_MARKUP = "built into a string", "built into markup"
_LONGEST_START = 144
_KEPT_END = 24
_LONGEST_TAG = 300

_ON_ONE_LINE = frozenset({"log", "header"})
_FIXED_HOST = frozenset({"ssrf", "redirect"})
# After any of these, more text cannot change the host: an address with its path begun, a relative path, a base.
_HOST_IS_SETTLED = re.compile(rf"(?:[\w{HOLE}+.-]*:)?//[^/?#]+[/?#]|/[^/\\]|[^/:]*[?#]|[^/:]+/|{HOLE}$")
_HOST_IS_OPEN = re.compile(rf"(?:[\w{HOLE}+.-]*:)?//[\w.-]*")
_CLOSED_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
_IN_A_FOLDER = re.compile(rf"[\w{HOLE}.~-]*+/[\w{HOLE}./-]*+")
_STARTS_A_NAME = re.compile(rf"(?:^|/)[a-zA-Z][\w.{HOLE}-]*[_-]\Z")
_EXTENSION = re.compile(r"\.\w{1,8}$")
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?(?:/?>|$)")
_IN_A_VALUE = re.compile(r"""<[a-zA-Z][^<>]*\s([\w:-]+)=(?:(")[^"<>]*|(')[^'<>]*|)\Z""")
# The start of a link may be `javascript:`, and a script needs no quote or tag to be harmed.
_RUNS_WHAT_FOLLOWS = re.compile(r"""<(?:a\s[^<>]*?(?<![\w-])href=["']|script>[^<"'`]*[=(]\s*)\Z""")
_BEFORE_A_VALUE = re.compile(r"""(?:['"]%?|'\$\.|[=<>]\s*|\b(?:like|values\s*\(|in\s*\()\s*)$""", re.IGNORECASE)
_BEFORE_A_BARE_VALUE = re.compile(r"(?:[=<>]\s*|\b(?:by|limit|offset|from)\s+|\bin\s*\()$", re.IGNORECASE)
_PERCENT_FIELD = re.compile(r"%(?:\(([^)]*)\))?[-+ #0]*[\d*]*(?:\.[\d*]+)?([a-zA-Z%])")
_FIELD_PARTS = re.compile(r"[^.\[\]]+")

Member = Callable[[Value, str], Value]


def concatenated(parts: Sequence[Value], site: Site, rows: Sequence[int] = ()) -> Value:
    """`rows` are those of the parts, where the text runs over several."""
    if all(part.is_constant for part in parts):
        whole = "".join(str(part.constant) for part in parts)
        if len(whole) <= LONGEST_CONSTANT:
            return constant(whole)
    taints: list[Taint] = []
    start = before = tag = ""
    worded = any(part.text or part.start for part in parts) or sum(not part.is_constant for part in parts) > 1
    shared = script = None  # the latter is the last row of a script that has not ended
    for index, part in enumerate(parts):
        if part.taints or part.depth:
            if shared is None:
                marked_up = any(_TAG.search(p.text or p.start) for p in parts if p.text or p.start)
                shared = frozenset({TEXT, MARKUP} if marked_up else {TEXT})
                shared |= {"upload"} if _EXTENSION.search(parts[-1].text or "") else NO_FACTS
            facts = shared | (_FIXED_HOST if _HOST_IS_SETTLED.match(start) else NO_FACTS)
            facts |= {AFTER_A_HOST} if "://" in start and not start.endswith("://") else NO_FACTS
            facts |= below(parts[0] if parts[0].text != "" else parts[1]) if _IN_A_FOLDER.fullmatch(start) else NO_FACTS
            facts |= {IN_A_NAME} if _STARTS_A_NAME.search(start) else NO_FACTS
            facts |= {COMPARED} if _BEFORE_A_VALUE.search(before[-24:]) else NO_FACTS
            facts |= {QUOTED} if before.endswith(("'", '"', "'%", "'$.")) else NO_FACTS
            facts |= {UNQUOTED} if _BEFORE_A_BARE_VALUE.search(before[-24:]) else NO_FACTS
            facts |= _place_in(tag) if tag else NO_FACTS
            facts |= _string_in(script) if script and not _IN_A_VALUE.match(tag) else NO_FACTS
            after = next(
                (each.text or each.start or HOLE for each in parts[index + 1 : index + 3] if each.text != ""), ""
            )
            if _HOST_IS_OPEN.fullmatch(start):
                facts |= {IN_A_HOST, ENDS_A_HOST} if after[:1] in "/:?#" else {IN_A_HOST}
            is_run = MARKUP in facts and bool(_RUNS_WHAT_FOLLOWS.search(before[-_LONGEST_TAG:]))
            own = site._replace(row=rows[index]) if rows and MARKUP in facts else site
            for taint in part.all_taints():
                is_bare = is_run and _is_as_it_was_sent(taint)
                if BARE_NAME in taint.facts:
                    taint = taint.knowing(_place_of_a_name(taint, before, after))
                taints.append(_built(taint, facts | {IN_ATTRIBUTE[""]} if is_bare else facts, own if worded else None))
        before = str(part.constant) if part.is_constant else part.start or HOLE
        start += before
        if tag or "<" in before:
            tag = "".join((tag + before).rpartition(">")[2].partition("<")[1:])[:_LONGEST_TAG]
        if script is not None or "<script" in before:
            script = _open_script(script, before)
        if len(start) > _LONGEST_START:  # how it ends tells where the next part goes
            start = start[: _LONGEST_START - _KEPT_END - 1] + HOLE + start[-_KEPT_END:]
    return Value(distinct(taints), start=start.replace(HOLE * 2, HOLE))


def below(folder: Value) -> frozenset[str]:
    """The facts of a name that is put after this folder."""
    is_given = any(taint.root not in ("self", "this") for taint in folder.taints)
    return frozenset({BELOW} if is_given else {BELOW, IN_OWN_FOLDER})


def as_a_folder(taint: Taint) -> Taint:
    """Data that more of a path is put after."""
    return taint.knowing(frozenset({AS_A_FOLDER})) if BARE_NAME in taint.facts else taint


def _is_as_it_was_sent(taint: Taint) -> bool:
    is_changed = not taint.facts.isdisjoint((OPAQUE, "redirect", JSON, OWN_QUOTES))
    return taint.origin == "request" and taint.built_at is None and not is_changed


def _place_in(tag: str) -> frozenset[str]:
    """Where the text that follows the start of a tag goes. No quote confines what an event handler runs."""
    value = _IN_A_VALUE.match(tag)
    if value is None:
        return NO_FACTS
    quote = value[2] or value[3] or ""
    if value[1].lower().startswith("on"):
        return _string_in(tag[value.end(1) + 2 :] if quote else "") | {IN_ATTRIBUTE[""]}
    return frozenset({IN_ATTRIBUTE[quote]} if quote else {IN_ATTRIBUTE[""], IN_A_BARE_VALUE})


def _open_script(script: str | None, text: str) -> str | None:
    _, opened, code = text.rpartition("<script")
    code = code if opened else f"{script}{code}"
    return None if "</script" in code else code.rpartition("\n")[2][-_LONGEST_TAG:]


def _string_in(code: str) -> frozenset[str]:
    """The string that this code leaves open."""
    quote = next((mark for mark in _CLOSED_STRING.sub("", code) if mark in IN_A_SCRIPT), None)
    return frozenset({IN_A_SCRIPT[quote]}) if quote else NO_FACTS


def _place_of_a_name(name: Taint, before: str, after: str) -> frozenset[str]:
    """Only as a whole segment is `..` the parent folder."""
    is_first = BELOW not in name.facts
    if after[:1] not in "/" or (is_first and before[-1:] not in f"/{HOLE}"):
        return NO_FACTS if AS_A_FOLDER in name.facts else frozenset({"path"})
    return frozenset({AS_A_FOLDER}) if after else NO_FACTS


def _undone(had: frozenset[str], place: frozenset[str]) -> set[str]:
    """The escaping that is of no use in this place. Text that could not be read as code needs none."""
    if OWN_QUOTES in had and QUOTED in place and "code" not in had:
        return {"command", "sql", "html"}
    if OWN_QUOTES in had and UNQUOTED in place:
        return set()
    if KEEPS["'"] in had and NO_QUOTE not in had and MARKUP not in had:  # with no `=`, it can add no handler to a tag
        ends_a_value = IN_ATTRIBUTE["'"] in place and KEEPS["="] in had
        return {"html"} if ends_a_value or IN_A_SCRIPT["'"] in place else set()
    if (FITS_A_BARE_VALUE in had and IN_A_BARE_VALUE in place) or (
        FITS_A_SCRIPT in had and not place.isdisjoint(IN_A_SCRIPT.values())
    ):
        return set()
    return {"html"} if IN_ATTRIBUTE[""] in place and had.isdisjoint(("command", "path", MARKUP)) else set()


def _built(taint: Taint, facts: frozenset[str], site: Site | None) -> Taint:
    steps, built_at = taint.steps, taint.built_at
    becomes_markup = MARKUP in facts and MARKUP not in taint.facts
    if site is not None and (built_at is None or built_at[:2] != site[:2] or becomes_markup):
        steps, built_at = joined(steps, (Step(site, INTO_MARKUP if becomes_markup else INTO_TEXT),)), site
    kept = taint.facts - {OPAQUE, OWN_QUOTES} - _undone(taint.facts, facts) if taint.facts else NO_FACTS
    return Taint(taint.origin, taint.root, taint.path, False, kept | facts, built_at, steps)


def percent_formatted(template: Value, values: Value, member: Member, site: Site) -> Value:
    text = template.text
    if text is None:
        return concatenated([template, values], site)
    parts: list[Value] = []
    position = 0
    fields = [field for field in _PERCENT_FIELD.finditer(text) if field[2] != "%"]
    for index, field in enumerate(fields):
        if field[1] is not None:
            value = member(values, field[1])
        else:
            value = member(values, str(index)) if len(fields) > 1 or values.items is not None else values
        if field[2] in "ra":
            value = value.mapped(lambda taint: taint.knowing(_ON_ONE_LINE))
        parts += (constant(text[position : field.start()]), value if field[2] in "sra" else UNKNOWN)
        position = field.end()
    return concatenated([*parts, constant(text[position:])], site) if fields else concatenated([template, values], site)


def brace_formatted(template: Value, positional: Value, named: Value, member: Member, site: Site) -> Value:
    try:
        pieces = list(Formatter().parse(template.text)) if template.text is not None else None
    except ValueError:
        pieces = None
    if pieces is None:
        return concatenated([template, member(positional, ANY), member(named, ANY)], site)
    parts, automatic = [], 0
    for literal, field, specification, conversion in pieces:
        parts.append(constant(literal))
        if field is None:
            continue
        names = _FIELD_PARTS.findall(field)
        if not field or field[0] in ".[":
            names, automatic = [str(automatic), *names], automatic + 1
        value = positional if names and names[0].isdecimal() else named
        for name in names:
            value = member(value, name)
        if conversion in ("r", "a"):
            value = value.mapped(lambda taint: taint.knowing(_ON_ONE_LINE))
        parts.append(UNKNOWN if specification and specification[-1] in "dfxXeg%" else value)
    return concatenated(parts, site)
