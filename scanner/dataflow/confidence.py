"""How likely a flow that reaches a sink is to do harm."""

import re

from scanner.dataflow.conditions import ADDRESS_KINDS
from scanner.dataflow.facts import UnitFacts
from scanner.dataflow.free_text import is_free_text, is_typed_in, is_written_by_users, last_name
from scanner.dataflow.guesses import (
    FARTHEST_GUESS,
    NEVER_MEANT,
    functions_crossed,
    is_a_poor_guess,
    is_an_id,
    is_grave,
    is_passed_on_unseen,
)
from scanner.dataflow.marked_safe import marks_as_safe
from scanner.dataflow.summary import Danger, Hit
from scanner.dataflow.taint import (
    ADDRESS,
    AFTER_A_HOST,
    CONTENT,
    INDIRECT,
    JOINED,
    JSON,
    MARKUP,
    OPAQUE,
    PATH,
    QUOTED,
    SEGMENT,
    TEXT,
    UNSURE,
    Taint,
)
from scanner.dataflow.templates import RAW_OUTPUT, SCRIPT_OUTPUT
from scanner.dataflow.unproven import BY_NAME, MAY_FIT_QUOTES, unproven
from scanner.model.findings import Confidence

# These need the client's own text, not whatever an unknown call made of it.
_NEED_PLAIN_DATA = frozenset({"log", "session", "format", "regex", "header"})
_CALLED_BACK = re.compile(r"(?i)(?:^|hook_?|callback_?|target_?|endpoint_?|feed_?|source_?|remote_?)url$")
_FETCHED = ("requests.", "urllib.")  # their `text` and `content` are no fields of a record
_NAMED_BY_A_PARSER = frozenset({"filepath", "tempFilePath"})  # `files.photo[0].filepath`, where an upload was put
_A_RESPONSE = "reads a server's response"
_OWN_STORES = ("reads the database", "reads a stored record", "reads Redis")
_NAMES_A_TARGET = re.compile(r"(?i)file|folder|path|host|url|domain|command|cmd")
_HOST = frozenset({"hostname", "host", "netloc"})


def confidence_of(hit: Hit, taint: Taint, facts: UnitFacts) -> Confidence | None:
    """High for a client's own data, medium if one link is assumed, low for a lead, and None if it does no harm."""
    if not _can_harm(hit, taint, facts):
        return None
    danger = hit.danger
    is_guessed = is_a_poor_guess(hit, taint, in_an_application=facts.in_an_application)
    doubts = taint.facts - BY_NAME if taint.facts >= BY_NAME and is_grave(danger, taint) else taint.facts
    if is_guessed or not doubts.isdisjoint(unproven(danger.kind, "*")):
        return "low"
    if danger.kind == "sql" and taint.facts >= {MAY_FIT_QUOTES, QUOTED}:
        return "low"
    if danger.kind in ADDRESS_KINDS and ADDRESS in taint.facts:
        return _confidence_in_own_address(danger, taint, facts)
    if taint.origin == "stored":
        is_cleaned = danger == RAW_OUTPUT and facts.cleans_html  # most likely when it was saved
        return "medium" if _is_likely_a_clients(hit, taint, facts) and not is_cleaned else "low"
    if danger.kind == "path" and _is_not_the_senders_name(taint):
        return "low"
    if facts.in_an_application and (_only_picks(danger, taint) or _is_asked_for_as_a_template(danger, taint)):
        return "low"
    if INDIRECT in taint.facts:  # `names[0]` is the folder that an archive unpacks into
        return "low" if danger.precondition == "local" or taint.path[:1] == ("0",) else "medium"
    is_a_name = danger.kind == "reflection" or (danger.kind == "lookup" and facts.in_an_application)
    if is_a_name and taint.built_at is not None:  # one of the app's own, by a part of its name
        return "low"
    if danger.kind == "upload":  # it takes a folder that is served, which a storage layer seldom uses
        return "low" if functions_crossed(hit, taint) > FARTHEST_GUESS else "medium"
    return "medium" if _assumes_a_link(hit, taint) else "high"


def _is_not_the_senders_name(taint: Taint) -> bool:
    """It is where a parser put an upload, or a host's name."""
    last = "".join(taint.path[-1:])
    return last == "temporary_file_path()" or (len(taint.path) > 2 and last in _NAMED_BY_A_PARSER | _HOST)


def _only_picks(danger: Danger, taint: Taint) -> bool:
    """One of the app's own templates, or a record that the client could as well have asked for by its id."""
    if danger.kind == "nosql":
        return not danger.plain and taint.origin == "request" and is_an_id(last_name(taint))
    return danger.kind in ("template", "code") and CONTENT in taint.facts and taint.origin == "request"


def _is_asked_for_as_a_template(danger: Danger, taint: Taint) -> bool:
    """A declared form has a field for one, and its engine is restricted or may be."""
    is_declared = "cleaned_data" in (*taint.root.split("."), *taint.path) or " comes from a form" in taint.steps[0].note
    return (danger.kind, danger.severity, taint.built_at) == ("template", "high", None) and is_declared


def _assumes_a_link(hit: Hit, taint: Taint) -> bool:
    """That unknown code passes it on, that a check on it is not enough, or that nothing on a long way is one."""
    is_through_unknown_code = is_passed_on_unseen(taint) or UNSURE in taint.facts
    is_checked = any(step.role in ("guard", "sanitiser") for step in taint.steps)
    is_far = functions_crossed(hit, taint) > FARTHEST_GUESS + (hit.danger.kind in NEVER_MEANT)
    may_stay_inside = SEGMENT in taint.facts or not (taint.exact or JOINED in taint.facts)  # as part of a file's name
    return is_through_unknown_code or is_checked or is_far or (hit.danger.kind == "path" and may_stay_inside)


def _can_harm(hit: Hit, taint: Taint, facts: UnitFacts) -> bool:
    danger = hit.danger
    if (PATH in taint.facts and facts.fixed_path) or (OPAQUE in taint.facts and danger.kind in _NEED_PLAIN_DATA):
        return False
    from_a_caller = hit.taint.origin == "parameter" and any(
        step.site.unit_id != facts.unit_id for step in taint.steps[:1]
    )
    if danger.precondition == "local" and (from_a_caller or (danger.kind == "path" and SEGMENT in taint.facts)):
        return False
    if danger == SCRIPT_OUTPUT and "redirect" in taint.facts and _stays_on_the_site(taint):
        return False  # so it is no `javascript:` link
    if danger.kind == "lookup" and taint.source.endswith("the address"):  # its route names the parameters
        return False
    if danger.precondition == "library":
        return taint.origin == "argument"
    if danger.precondition == "output":
        return facts.inflow.unescaped
    if danger.precondition == "returned":
        is_text = taint.origin == "request" and TEXT in taint.facts and OPAQUE not in taint.facts
        if facts.returns_page:
            return _is_in_markup(taint) or is_text
        return _is_in_markup(taint) and taint.origin == "request" and not (facts.called or facts.served)
    return danger.kind != "formula" or QUOTED not in taint.facts


def _confidence_in_own_address(danger: Danger, taint: Taint, facts: UnitFacts) -> Confidence | None:
    """It leads off the site only from a handler of any path, and only if nothing is put before it."""
    if danger.kind != "redirect" or facts.fixed_start or AFTER_A_HOST in taint.facts:
        return None
    return "low" if taint.exact and not facts.served else "medium"


def _is_likely_a_clients(hit: Hit, taint: Taint, facts: UnitFacts) -> bool:
    """Much that is stored was never a client's, so each kind asks for a further sign."""
    danger, name = hit.danger, last_name(taint)
    is_chosen = is_typed_in(name.removeprefix("parameter ")) or bool(_NAMES_A_TARGET.search(name))
    if danger.precondition in ("output", "returned"):
        is_a_column = "".join(taint.path[-1:]).isdecimal()  # of a row, which has no names
        return is_typed_in(name) or is_a_column or not facts.in_an_application
    if danger.kind == "formula":
        return is_typed_in(name)
    if danger.kind == "sql":
        return QUOTED in taint.facts and (is_chosen or not facts.in_an_application)
    if danger.kind == "ssrf":
        is_near = functions_crossed(hit, taint) <= FARTHEST_GUESS
        is_a_field = taint.exact and taint.steps[0].note == "reads the database"
        return is_near and is_a_field and bool(_CALLED_BACK.search(name))
    if danger.kind == "command":
        return "command" in name or (is_chosen and taint.built_at is not None)
    if taint.steps[0].note == _A_RESPONSE:  # nearly always of the page's own server
        is_typed = is_written_by_users(name) if facts.in_an_application else is_typed_in(name) and name != "message"
        return danger.kind == "html" and _is_in_markup(taint) and is_typed
    if danger.kind != "html":
        is_a_cache = danger.kind == "deserialization" and taint.steps[0].note in _OWN_STORES
        is_its_own = facts.in_an_application and (is_a_cache or danger.kind == "template")  # or an administrator's
        return not (is_its_own or (danger.kind == "xml" and danger.before))
    if JSON in taint.facts and marks_as_safe(hit):
        return True
    is_prose = bool(taint.path) and is_free_text(taint.path[-1]) and not taint.root.startswith(_FETCHED)
    if _is_in_markup(taint) or danger == RAW_OUTPUT:
        is_rendered = OPAQUE in taint.facts and not taint.exact and functions_crossed(hit, taint) > FARTHEST_GUESS + 1
        has_a_name = any(map(str.isidentifier, taint.path))
        is_near = functions_crossed(hit, taint) <= FARTHEST_GUESS + 1
        is_a_records = is_near and not has_a_name and ("__str__()" in taint.path or not facts.in_an_application)
        return not is_rendered and (is_typed_in(name) or is_a_records or taint.source.endswith(" message"))
    return is_prose and danger != SCRIPT_OUTPUT and (marks_as_safe(hit) or not facts.in_an_application)


def _is_in_markup(taint: Taint) -> bool:
    return MARKUP in taint.facts and OPAQUE not in taint.facts


def _stays_on_the_site(taint: Taint) -> bool:
    return PATH in taint.facts or any(step.role in ("guard", "sanitiser") for step in taint.steps)
