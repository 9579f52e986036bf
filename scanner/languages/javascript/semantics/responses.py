"""What a handler answers with. Text is a page or not by the type that the response has been given."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import reach_sinks
from scanner.dataflow.state import State
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import ADDRESS, MARKUP, NORMALISED, OPAQUE, Taint
from scanner.dataflow.values import HOLE, UNKNOWN, Value, constant
from scanner.model import ir
from scanner.program.syntax import called_name, chain, strings_in

_TYPE = "<type>"  # a field of the response, which the rules test: "page" or "data"
_RESPONSES = frozenset({"express.Response", "fastify.Reply"})
_SETS_TYPE = frozenset({"type", "contentType"})
_SETS_HEADERS = frozenset({"set", "header", "headers", "setHeader", "writeHead"})
_RETURNS_ITSELF = _SETS_TYPE | _SETS_HEADERS | {"status", "code", "cookie", "clearCookie", "attachment"}
_PAGE_TYPE = re.compile(r"html|svg|xml")
_LEADS_BACK = re.compile(r"(?i)\w*(?:return_?(?:to|ur[il]|path)|redirect(?:_?(?:to|ur[il]|path))?)|next(?:_?url)?")
_KOA_TYPE = re.compile(r"""(?:\.type\s*=|(?i:content-type)["'],)\s*["'`]([\w/+.-]+)""")


def call_on_response(frame: Frame, node: ir.Call, name: str, response: Value, arguments: Arguments) -> Value | None:
    if name == "sendFile" and arguments.positional:
        arguments.positional[0] = arguments.positional[0].mapped(_refused_if_it_climbs)
    if response.library not in _RESPONSES or name not in _RETURNS_ITSELF:
        return None
    reach_sinks(frame, frame.rules.sinks.get(f"express.Response.{name}", []), arguments, name)
    given = arguments.positional
    stated = given[0] if given and name in _SETS_TYPE else constant("download") if name == "attachment" else None
    if name in _SETS_HEADERS and given:
        is_named = (given[0].text or "").lower() == "content-type"
        stated = given[-1] if is_named else _header(given[-1], "content-type")
    if stated is None:
        return response
    response = response.with_field(_TYPE, constant("page" if _is_page_type(stated) else "data"))
    *_, holder = chain(node)
    if isinstance(holder, ir.Name) and frame.seen.get(id(holder), UNKNOWN).library in _RESPONSES:
        frame.assign(holder, response)
    return response


def _refused_if_it_climbs(taint: Taint) -> Taint:
    """Express refuses a path that still holds `..`, so only one that was resolved first gets out of its folder."""
    is_below_a_folder = taint.origin == "request" and taint.built_at is not None and NORMALISED not in taint.facts
    return taint.knowing(frozenset({"path"})) if is_below_a_folder else taint


def keep_for_later(frame: Frame, target: ir.Attribute, address: Value) -> None:
    """Where to go after signing in waits in the session, and is taken to be used as it is."""
    if _LEADS_BACK.fullmatch(target.name):
        sent = (taint for taint in address.taints if taint.origin == "request" and ADDRESS not in taint.facts)
        kept = [taint.derived().knowing(frozenset({OPAQUE})) for taint in sent]
        frame.reach(frame.site(target), Danger("redirect", f"session.{target.name}"), kept)


def assign_body(frame: Frame, target: ir.Attribute, body: Value) -> None:
    """Koa sends a string as a page if it starts with `<`, unless a type is set, before or after."""
    stated = _KOA_TYPE.findall("\n".join(frame.unit.text))
    start = body.start.lstrip()
    is_page = any(map(_PAGE_TYPE.search, stated)) if stated else start[:1] in ("", "<", HOLE)
    for taint in body.taints if is_page and not body.depth else ():
        # Text that a helper built has lost its start, so only its markup tells.
        is_shown = taint.exact if taint.built_at is None else bool(stated or start) or MARKUP in taint.facts
        if is_shown and OPAQUE not in taint.facts:
            # What a caller passes is as often an object, which is sent as JSON.
            frame.reach(frame.site(target), Danger("html", "ctx.body", built=taint.origin != "request"), [taint])


def note_answer(frame: Frame, node: ir.Node, answer: Value, state: State) -> bool:
    """Follows what is returned to the framework. Tells whether that leaves nothing to be taken for a page."""
    site, fields = frame.site(node), answer.fields or {}
    marks = {called_name(mark): mark for mark in frame.unit.decorators if isinstance(mark, ir.Call)}
    if "Redirect" in marks and "url" in fields:  # NestJS
        frame.reach(site, Danger("redirect", "@Redirect"), fields["url"].taints)
    if destination := (fields.get("redirect", UNKNOWN).fields or {}).get("destination"):  # Next.js
        frame.reach(site, Danger("redirect", "redirect.destination"), destination.taints)
    if "statusCode" in fields and "headers" in fields:  # AWS Lambda
        frame.reach(site, Danger("redirect", "Location"), (_header(fields["headers"], "location") or UNKNOWN).taints)
        if (stated := _header(fields["headers"], "content-type")) and stated.text and _is_page_type(stated):
            frame.reach(site, Danger("html", "body"), fields.get("body", UNKNOWN).taints)
    types = (value.fields.get(_TYPE, UNKNOWN) for value in state.variables.values() if value.fields)
    if not answer.depth and any(stated.text == "page" for stated in types):  # Fastify
        shown = [taint for taint in answer.taints if MARKUP in taint.facts or OPAQUE not in taint.facts]
        frame.reach(site, Danger("html", "the returned page"), shown)
        return True
    header = strings_in(marks["Header"].args) if "Header" in marks else []
    return len(header) == 2 and header[0].lower() == "content-type" and not _PAGE_TYPE.search(header[1])


def _header(headers: Value, name: str) -> Value | None:
    return next((value for key, value in (headers.fields or {}).items() if key.lower() == name), None)


def _is_page_type(stated: Value) -> bool:
    """A type that is worked out is a file's own, whose content is no text built here."""
    return bool(_PAGE_TYPE.search(stated.text or stated.start)) or stated.from_request
