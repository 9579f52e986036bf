"""Functions of libraries whose effect depends on their arguments in a way that no rule can say."""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import call_by_rule
from scanner.dataflow.members import library_value
from scanner.dataflow.string_methods import rejoined
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import (
    ADDRESS,
    DECODED,
    JOINED,
    NORMALISED,
    OPAQUE,
    PARSED,
    PLAIN,
    RELATIVE,
    SEAL,
    TEXT,
    Taint,
)
from scanner.dataflow.text import below, percent_formatted
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import HOLE, UNKNOWN, Value, constant, either, made_from, record
from scanner.languages.javascript.frameworks.schemas import entries_of
from scanner.languages.javascript.semantics.events import member_named
from scanner.languages.javascript.semantics.exports import is_shipped
from scanner.languages.javascript.semantics.processes import spawn
from scanner.languages.javascript.semantics.schemas import attempted, tested_by_ajv
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site
from scanner.program.code import code_of
from scanner.program.syntax import chain

_CUTS = frozenset({"slice", "substr"})
_TRUSTED_ADDRESS = re.compile(r"^https://\w[\w-]*\.[a-z][\w.-]+/|\.(?:json|html|svg)$")


def query_of(address: Value) -> Value:
    """A request's own address is a safe place to redirect to. What is read from its query string is not."""
    return made_from(address).mapped(
        lambda taint: replace(taint, facts=taint.facts - {"redirect", ADDRESS, OPAQUE} | {TEXT})
    )


def path_of(address: Value, site: Site) -> Value:
    """Whatever parsed an address, its `pathname` is the text that was sent. `URL` resolves the `..` in it."""
    path = address.mapped(lambda taint: replace(taint.member("pathname"), facts=taint.facts - {OPAQUE, DECODED}))
    return _without_dots(Value(path.taints), site) if address.library == "URL()" else Value(path.taints)


def download_named(frame: Frame, node: ir.Node, headers: Value, header: Value) -> Value | None:
    """The server that a file is fetched from says what to call it."""
    if (header.text or "").lower() != "content-disposition" or headers.from_request:
        return None
    return library_value(frame.rules, "http.Download.name", frame.site(node))


def _parse_address(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    address = arguments.at(0) or UNKNOWN
    if not (arguments.at(1) or UNKNOWN).truth:
        return None
    return record(
        {"query": query_of(address).mapped(lambda taint: taint.piece("query"))},
        tuple(taint.piece("parse") for taint in address.taints),
    )


def _format_text(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    if len(arguments.positional) < 2:
        return None
    template = arguments.positional[0]
    if template.text:  # JSON is text too
        template = constant(re.sub("%[joO]", "%s", template.text))
    member = partial(frame.member, node=node)
    return percent_formatted(template, arguments.as_sequence(1), member, arguments.site)


def _resolve(frame: Frame, node: ir.Call, arguments: Arguments) -> None:
    """Segments that are put together again can climb, though no one of them could."""
    if arguments.more is not None:
        arguments.more = arguments.more.mapped(rejoined)
    if len(node.args) > 1 and arguments.positional and (name := member_named(frame, node.args[-1])):
        arguments.positional[-1] = name


def _normalise(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    """No `..` is left in a path that was resolved from the root, as a request's own address is."""
    _resolve(frame, node, arguments)
    *folders, name = arguments.positional or [UNKNOWN]
    if folders and name.taints and is_shipped(frame.program, frame.unit_id.path):
        facts = below(folders[0]) | {JOINED, RELATIVE}
        arguments.positional[-1] = name.mapped(lambda taint: taint.knowing(facts))
    if folders and is_shipped(frame.program, frame.unit_id.path):  # `join(root, name, "index.json")`
        arguments.positional[1:-1] = (each.mapped(lambda t: t.knowing(below(folders[0]))) for each in folders[1:])
    first = arguments.at(0) or UNKNOWN
    is_own = len(arguments.positional) == 1 and bool(first.taints)
    is_own = is_own and all(map(_starts_at_the_root, first.taints)) and not _is_trimmed(frame, node.args[0])
    if is_own or (first.text == "/" and len(node.args) > 1) or first.start == f"/{HOLE}":
        return _without_dots(made_from(*arguments.all()), arguments.site)
    return None


def _extension(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    """An upload that is given a new name has mostly had its type checked, by a filter that is out of sight."""
    return call_by_rule(frame, node, "path.extname", UNKNOWN, arguments).mapped(lambda t: t.knowing(unproven("upload")))


def _starts_at_the_root(taint: Taint) -> bool:
    is_whole = taint.built_at is None and NORMALISED not in taint.facts and _CUTS.isdisjoint(taint.path)
    return is_whole and ADDRESS in taint.facts


def _is_trimmed(frame: Frame, address: ir.Expr) -> bool:
    """Whether its first slash may have been taken off, with a prefix."""
    match code_of(frame.program, frame.unit_id).written(address)[1]:
        case ir.Call(
            callee=ir.Attribute(name="replace"), args=(ir.Call(args=(ir.Const(value=str() as pattern), *_)), _)
        ):
            return pattern.startswith("^") and pattern.rstrip("+*").endswith("/")
    return False


def _require(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    """A name that is put after a folder can leave it, as any path can."""
    taints = (arguments.at(0) or UNKNOWN).taints
    if not taints or any(taint.built_at is None and NORMALISED not in taint.facts for taint in taints):
        return None
    frame.reach(arguments.site, Danger("path", "require", fix="Look the name up in a fixed table."), taints)
    return UNKNOWN


def _without_dots(path: Value, site: Site) -> Value:
    step = Step(site, "has its `..` resolved from the root", "sanitiser")
    return path.mapped(lambda taint: taint.knowing(frozenset({"path"}), step))


def _list_folder(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    call_by_rule(frame, node, "fs.readdir", UNKNOWN, arguments)
    return library_value(frame.rules, "fs.Dirent", arguments.site)


def _format_statement(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    """pg-format quotes what goes to `%I` and `%L`, and not to `%s`."""
    places = [part[:1] for part in ((arguments.at(0) or UNKNOWN).text or "").replace("%%", "").split("%")[1:]]
    given = zip(places, arguments.positional[1:], strict=False)
    return made_from(*(value for place, value in given if place == "s")) if places else None


def _raw_condition(frame: Frame, node: ir.Call, arguments: Arguments) -> None:
    """TypeORM's `Raw` takes its text from a function too."""
    if arguments.positional and (function := arguments.positional[0].function) >= 0:
        arguments.positional[0] = frame.run_lambda(function, [])


def _render_markdown(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    """markdown-it escapes HTML unless it was made with `html: true`."""
    made = node.callee.value if isinstance(node.callee, ir.Attribute) else node.callee
    owner, written = code_of(frame.program, frame.unit_id).written(made)
    calls = [link for link in chain(written) if isinstance(link, ir.Call)]
    setting = entries_of(owner, calls[-1].args[-1]).get("html") if calls and calls[-1].args else None
    if not calls or (setting and setting[1] != ir.Const(setting[1].row, False)):
        return None
    return made_from(*arguments.positional[:1]).mapped(lambda taint: taint.knowing(frozenset({"html", TEXT})))


def _render_with_html(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    """Markdown is given as text, and these keep the HTML that it holds."""
    return made_from(*arguments.positional[:1]).mapped(lambda taint: taint.knowing(frozenset({PLAIN})))


def _parse_json(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    """What an unknown call gave for some input, as a cache does for a key, has no structure that a client chose."""
    taints = (arguments.at(0) or UNKNOWN).taints
    if not any(OPAQUE in taint.facts and SEAL in taint.path and PARSED not in taint.facts for taint in taints):
        return None
    parsed = call_by_rule(frame, node, "JSON.parse", UNKNOWN, arguments)
    return parsed.mapped(lambda taint: replace(taint, facts=taint.facts - {PARSED}))


def _get_by_path(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    value, path = arguments.at(0) or UNKNOWN, (arguments.at(1) or UNKNOWN).text
    if path is None:
        return None
    for name in path.split("."):
        value = frame.member(value, name, node)
    return either(value, arguments.at(2) or UNKNOWN)


def _read_response(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    """An app's own API returns what its users wrote. A file, or a service that the code names, is trusted."""
    address = ((arguments.receiver or UNKNOWN).fields or {}).get("<first>", UNKNOWN)
    return UNKNOWN if _TRUSTED_ADDRESS.search(address.text or address.start) else None


def _ajax(frame: Frame, node: ir.Call, arguments: Arguments) -> None:
    for options in arguments.positional:
        if (success := (options.fields or {}).get("success", UNKNOWN).function) >= 0:
            frame.run_lambda(success, [library_value(frame.rules, "$.ajax", arguments.site)])


def _matched_data(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    return library_value(frame.rules, "express-validator.matchedData", arguments.site)


def _parse_page(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    """A page that a server reads is edited like a browser's, though no browser may ever see it."""
    return made_from(*arguments.positional[:1]).mapped(lambda taint: taint.knowing(unproven("html")))


# Where one returns None, the rules go on from there.
LIBRARY_CALLS: dict[str, Callable[[Frame, ir.Call, Arguments], Value | None]] = {
    "url.parse": _parse_address,
    "jsdom.JSDOM": _parse_page,
    "pg-format": _format_statement,
    **dict.fromkeys(("$.ajax", "jQuery.ajax", "jquery.ajax"), _ajax),
    **dict.fromkeys(("fetch().json", "fetch().text"), _read_response),
    **dict.fromkeys(("joi.attempt", "joi.assert"), attempted),
    "ajv().compile()": tested_by_ajv,
    **dict.fromkeys(("marked", "marked.marked", "marked.parse", "marked.marked.parse"), _render_with_html),
    "showdown.Converter().makeHtml": _render_with_html,
    "JSON.parse": _parse_json,
    "lodash.get": _get_by_path,
    "markdown-it().render": _render_markdown,
    "markdown-it().renderInline": _render_markdown,
    "typeorm.Raw": _raw_condition,
    "express-validator.matchedData": _matched_data,
    **dict.fromkeys(("util.format", "sprintf-js.sprintf", "sprintf.sprintf"), _format_text),
    "require": _require,
    "path.resolve": _resolve,
    "path.extname": _extension,
    **dict.fromkeys(("path.normalize", "path.join"), _normalise),
    **dict.fromkeys(("fs.readdir", "fs.readdirSync"), _list_folder),
    **{f"child_process.{name}": spawn for name in ("spawn", "spawnSync", "execFile", "execFileSync")},
}
