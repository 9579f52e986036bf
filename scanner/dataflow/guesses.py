"""Whether what reaches a sink is still the input, where it is only something that was made from it."""

import re
from itertools import dropwhile, takewhile

from scanner.dataflow.conditions import ADDRESS_KINDS
from scanner.dataflow.summary import Danger, Hit
from scanner.dataflow.taint import (
    ANY,
    BARE_NAME,
    BLURRED,
    CALLED,
    DECODED,
    FILENAME,
    IN_ATTRIBUTE,
    INDIRECT,
    MARKUP,
    OPAQUE,
    PARSED,
    SEAL,
    TEXT,
    Taint,
)
from scanner.dataflow.templates import RAW_OUTPUT, SCRIPT_OUTPUT

# Over more functions than this, an object that was made from input has seldom kept it in the field that is used.
FARTHEST_GUESS = 2
NEVER_MEANT = frozenset({"sql", "command", "code", "template", "deserialization"})  # as a fetch or a file may be
INJECTIONS = NEVER_MEANT | {"nosql", "ldap"}

_FARTHEST_TRAIL = 5  # the same goes for text
_FARTHEST_IN_AN_APPLICATION = {"redirect": 2, "path": 3, "html": 3}
_MOST_BLIND_READS = 4  # of members, one inside another, from an object whose shape was lost
_LOOKS_UP = re.compile(r"(?:get|find|fetch|load|lookup)(?:$|[A-Z]|_(?!json|data|arg|param))|filter|first|[hm]get")
_SELECTS = re.compile(r"(?i)(?:^|[_-])(?:ids?|pk|uuids?)$|(?-i:[a-z]I[dD]s?)$|^(?:file|item|user)id$")
# What cuts a piece from text, or names a piece of an address or a path.
_CUTS_TEXT = re.compile(
    r"(?i)r?(?:split\w*|partition)|slice|substr(?:ing)?|match\w*|exec|search|find(?:all|iter)|group|read\w*|pop|shift"
    r"|ur[il]|href|(?:path|dir|base|ext|file|host)(?:name)?|netloc|origin|hash|fragment|stem|suffix|parents?"
)
_NAMES_AN_ADDRESS = re.compile(r"(?i)next|ur[il]|redirect|return|relay|goto|target|continue|back|dest|state|refer")
_WRITTEN_OUT_ADDRESS = re.compile(r"(?:^location\.href|\.URL\.(?:search|pathname|href))$")
_FIELDS_OF_A_FILE = frozenset({"filename", "path", "url"})
# What makes a structure of it, all of whose members are then the sender's.
_PARSES = re.compile(
    r"(?i).*(?:pars|decod|unquot|query|params|json|groups|reader|valid|context).*|loads|cleaned_data|body|fields|files"
)


def functions_crossed(hit: Hit, taint: Taint) -> int:
    return len({hit.site.unit_id, *(step.site.unit_id for step in taint.steps)})


def is_grave(danger: Danger, taint: Taint) -> bool:
    """Such a flow is not hidden by its length alone, nor by the name of a call on its way."""
    return danger.kind in NEVER_MEANT and taint.origin == "request"


def is_an_id(name: str) -> bool:
    return bool(_SELECTS.search(name))


def is_a_poor_guess(hit: Hit, taint: Taint, *, in_an_application: bool) -> bool:
    if in_an_application and taint.origin == "request" and _is_one_of_many_objects(hit, taint):
        return True
    if taint.exact or _is_injected_whole(hit, taint):
        return False
    is_sent = (
        taint.origin == "request" and INDIRECT not in taint.facts and (in_an_application or PARSED not in taint.facts)
    )
    if is_sent and hit.danger.kind not in INJECTIONS and _is_no_longer_what_was_sent(hit, taint, in_an_application):
        return True
    return _is_lost_on_the_way(hit.danger, taint)


def is_passed_on_unseen(taint: Taint) -> bool:
    """Whether a call that no rule describes is taken to return its argument."""
    return not taint.exact and PARSED not in taint.facts and (OPAQUE in taint.facts or bool(_foreign(taint)))


def _is_one_of_many_objects(hit: Hit, taint: Taint) -> bool:
    """An application makes most of its objects from some part of a request, and few of them are its text."""
    danger, crossed = hit.danger, functions_crossed(hit, taint)
    if BLURRED in taint.facts and crossed > FARTHEST_GUESS + 1:  # as a query builder takes names and values together
        return True
    if danger.kind in INJECTIONS:
        foreign = _foreign(taint)
        is_of_a_record = len(foreign) > 2 and bool(_LOOKS_UP.match(foreign[0])) and crossed > FARTHEST_GUESS
        is_unsure = INDIRECT in taint.facts or bool(foreign) or is_an_id("".join(taint.path[-1:]))
        return not taint.exact and (is_of_a_record or (crossed > _FARTHEST_TRAIL and is_unsure))
    if INDIRECT in taint.facts and danger.kind == "path":  # a name in an archive or a page, which is text
        return crossed > _FARTHEST_TRAIL
    calls = [name.removesuffix(CALLED) for name in taint.path if name.endswith(CALLED) and name.islower()]  # no getters
    if any(_LOOKS_UP.match(name) for name in calls) and not taint.exact:
        return True
    if danger == SCRIPT_OUTPUT and taint.built_at and "redirect" in taint.facts:  # in the query of a link
        return True
    if OPAQUE in taint.facts and PARSED not in taint.facts and danger.kind == "redirect":
        return not any(map(_NAMES_AN_ADDRESS.search, (taint.steps[0].note, *takewhile(SEAL.__ne__, taint.path))))
    if danger.kind == "html" and _is_percent_encoded(taint):
        return True
    if danger.kind == "path" and crossed > _FARTHEST_IN_AN_APPLICATION["path"] and FILENAME not in taint.facts:
        is_the_whole_path = taint.exact and taint.built_at is None and _is_plain_all_the_way(taint)
        return not is_the_whole_path  # by then a record or a list has nearly always been asked for a part of one
    is_unnamed = not any(map(str.isidentifier, taint.path)) and "`kwargs`" in taint.steps[0].note
    is_far = crossed > _FARTHEST_IN_AN_APPLICATION.get(danger.kind, _FARTHEST_TRAIL + 1)
    return not taint.exact and (is_unnamed or (is_far and not _is_plain_all_the_way(taint)))


def _is_percent_encoded(taint: Taint) -> bool:
    """An address that a browser or a parser wrote out holds no `<` or `"`."""
    is_written_out = bool(_WRITTEN_OUT_ADDRESS.search(".".join((taint.root, *taint.path))))
    return (
        is_written_out
        and MARKUP in taint.facts
        and taint.facts.isdisjoint((DECODED, IN_ATTRIBUTE["'"], IN_ATTRIBUTE[""]))
    )


def _is_plain_all_the_way(taint: Taint) -> bool:
    """It was only passed on and joined: no call is out of sight, and nothing tested it. Distance is then no doubt."""
    return OPAQUE not in taint.facts and not _made(taint) and all(step.role != "guard" for step in taint.steps)


def _made(taint: Taint) -> list[str]:
    """The calls that it went through and the members read from their results, in order."""
    return [name for each in dropwhile(SEAL.__ne__, taint.path) if (name := each.removesuffix(CALLED)).isidentifier()]


def _foreign(taint: Taint) -> list[str]:
    made = _made(taint)
    if made[:1] == ["data"] and OPAQUE not in taint.facts:  # the fields of a form or a serializer
        return []
    if "pathname" in made:  # so whatever came before parses addresses
        made = made[made.index("pathname") :]
    if BARE_NAME in taint.facts:  # the last part of a path
        made = [name for name in made if name not in ("name", "base")]
    before_parsing = takewhile(lambda name: not _PARSES.fullmatch(name), made)
    return [name for name in before_parsing if not _CUTS_TEXT.fullmatch(name)]


def _is_injected_whole(hit: Hit, taint: Taint) -> bool:
    """The sink gets what its function was given, and no member of it. So that is text, however many calls made it."""
    is_whole = hit.taint.origin == "parameter" and hit.taint.path[:1] in ((), (SEAL,))
    is_a_given_name = hit.danger.kind == "path" and INDIRECT in taint.facts and OPAQUE not in taint.facts
    return is_whole and (hit.danger.kind in INJECTIONS or is_a_given_name) and taint.origin == "request"


def _is_no_longer_what_was_sent(hit: Hit, taint: Taint, in_an_application: bool) -> bool:
    """It picked a record, set up an object or was rendered, and what goes on is that thing's own."""
    kind, crossed = hit.danger.kind, functions_crossed(hit, taint)
    sent = takewhile(SEAL.__ne__, taint.path)
    field = next(filter(str.isidentifier, reversed(list(sent))), "")
    made, foreign = _made(taint), _foreign(taint)
    if PARSED in taint.facts:  # its members are the sender's, unless what was parsed came from a store
        is_found = len(foreign) > 1 and bool(_LOOKS_UP.match(foreign[0]))
        return is_found or (kind != "ssrf" and crossed > _FARTHEST_TRAIL)
    if foreign:  # one unknown call, close by, is assumed to pass its argument on
        is_a_call = OPAQUE in taint.facts or taint.built_at is not None
        is_found = bool(_LOOKS_UP.match(foreign[0])) and (len(made) > 1 or kind != "html")
        is_found = is_found or made[-1] in _FIELDS_OF_A_FILE
        is_text = bool(field) or kind in ("path", "ssrf", "prototype")
        return len(foreign) > 1 or is_found or not (is_a_call and is_text) or crossed > FARTHEST_GUESS
    if field and _is_plain_all_the_way(taint):
        return False
    if kind == "path" and is_an_id(field):  # by then, it has most likely found its record
        return crossed > FARTHEST_GUESS
    is_some_part = not field and not made and (ANY in taint.path or hit.danger == RAW_OUTPUT)
    if is_some_part and kind in ("html", "path"):
        is_an_item = taint.path == (ANY,) and TEXT in taint.facts  # of a list of texts that was sent
        return crossed > FARTHEST_GUESS or (in_an_application and ANY in taint.path and not is_an_item)
    return kind != "ssrf" and crossed >= _FARTHEST_TRAIL


def _is_lost_on_the_way(danger: Danger, taint: Taint) -> bool:
    units = len({step.site.unit_id for step in taint.steps})
    is_far = units > FARTHEST_GUESS
    if units > _FARTHEST_TRAIL + (danger.kind in NEVER_MEANT) and not is_grave(danger, taint):
        return True
    if SEAL in taint.path[:-_MOST_BLIND_READS] and (units >= _MOST_BLIND_READS or (is_far and danger.kind == "html")):
        return True
    is_sent = taint.origin != "stored" and PARSED not in taint.facts
    if is_sent and danger.kind not in NEVER_MEANT and _is_another_member(danger, taint, units):
        return True
    if danger == SCRIPT_OUTPUT:  # out of an unknown call, it is most likely a record that was looked up
        is_lost = SEAL in taint.path[:-_MOST_BLIND_READS]
        return is_far or is_lost or (OPAQUE in taint.facts and PARSED not in taint.facts)
    if not is_far or OPAQUE not in taint.facts:
        return False
    if danger == RAW_OUTPUT:
        return any(name.endswith("()") for name in taint.path)
    return danger.kind == "path" or (danger.kind in ADDRESS_KINDS and _is_a_found_address(taint))


def _is_another_member(danger: Danger, taint: Taint, units: int) -> bool:
    """Whether it was read from an object that input only picked, or had a part in making."""
    members = taint.path[taint.path.index(SEAL) :] if SEAL in taint.path else ()
    names = list(filter(str.isidentifier, members))
    is_of_a_record = len(names) > 1 and (ANY in members or OPAQUE in taint.facts)
    is_of_a_record |= danger.kind == "html" and units > FARTHEST_GUESS
    is_a_field = bool(names) and names[-1] == members[-1] and "_" in names[-1]
    if CALLED in taint.path or members[-1:] in (("id",), ("pk",)) or (is_of_a_record and is_a_field):
        return True  # `store[key].data_dir`
    if danger not in (RAW_OUTPUT, SCRIPT_OUTPUT) and danger.precondition != "output":
        return False
    # A page's context is made from input, and holds much else.
    if members == (SEAL,) or units > FARTHEST_GUESS + 2:
        return True
    is_an_object = OPAQUE in taint.facts or (TEXT not in taint.facts and bool(names))
    return is_an_object and (units > FARTHEST_GUESS or len(names) > 2)


def _is_a_found_address(taint: Taint) -> bool:
    """Whether it is the address in a record that an unknown call found by what was sent, and not what was sent."""
    return PARSED not in taint.facts and any(_LOOKS_UP.match(name) for name in taint.path[:-1])
