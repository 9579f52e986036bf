"""Calls to code outside the project: as the rules describe them, and otherwise as a careful reader would guess."""

import re
from copy import copy
from typing import Literal

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.characters import cleared_by
from scanner.dataflow.conditions import checks_on, looked_up
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import key_of, source_value
from scanner.dataflow.summary import Callee, Danger
from scanner.dataflow.taint import (
    AS_A_FOLDER,
    BARE_NAME,
    CONTENT,
    DECODED,
    JOINED,
    KEEPS,
    MARKUP,
    NO_QUOTE,
    NO_TAGS,
    NORMALISED,
    OPAQUE,
    PARSED,
    SEEMS_INSIDE,
    SEGMENT,
    TEXT,
    Constraint,
    Taint,
    distinct,
    joined,
)
from scanner.dataflow.templates import render
from scanner.dataflow.text import as_a_folder, below
from scanner.dataflow.unproven import hoped_of, is_guarded_client, unproven
from scanner.dataflow.values import HOLE, UNKNOWN, Value, constant, record, taints_of
from scanner.model import ir
from scanner.model.findings import Step
from scanner.program.outline import spelling
from scanner.program.syntax import original_spelling
from scanner.program.targets import Library
from scanner.rules.index import RuleIndex
from scanner.rules.schema import Propagator, Sink, Source

# Used only where neither a rule nor the function's code is at hand. The first two make a flow a lead.
_NAMED_AS_VALIDATOR = re.compile(r"_?(?:is_?(?:safe|valid|allowed)|allowed_|validate)\w*", re.IGNORECASE)
_NAMED_AS_SANITISER = re.compile(r"\w*(?:(?<!un)escape|saniti[sz]e)\w*", re.IGNORECASE)
_NAMED_AS_LOOKUP = re.compile(
    r"(?:get|find|fetch|select)(?:_?(?:one|many|all|by)\w*|_\w+_by_\w+)|create|save|insert|upsert|update|lookup",
    re.IGNORECASE,
)
_STORAGE = Source(names=("storage",), label="a stored record", origin="stored")
_TAKE_TEXT = ("$where", "$regex", "*computed", "Location")  # harmed by the very text that was sent
_ESCAPED = frozenset(
    {"html", "header", "log", "sql", "xpath", "ldap", "path", "command", "code", "template", TEXT, NO_QUOTE, NO_TAGS}
) | {BARE_NAME}
_SPENT = {KEEPS["<"]: MARKUP, BARE_NAME: AS_A_FOLDER}  # only where it is put afterwards counts


def own_rule(frame: Frame, callee: Callee) -> str | None:
    """The name under which the user's rules describe a function of the project."""
    own = frame.rules.own_names
    if not own:
        return None
    module = frame.program.language(callee.unit_id.path).module_name(callee.unit_id.path)
    symbol = callee.symbol.rpartition(".")[0] if callee.summary.sort == "constructor" else callee.symbol
    parts = [*module.split("/"), *symbol.split(".")]
    spellings = [".".join(parts[start:]) for start in range(len(parts))]
    spellings += [f"{owner}().{parts[-1]}" for name in spellings if (owner := name.rpartition(".")[0])]
    return next((name for name in (*spellings, f"*.{parts[-1]}") if name in own), None)


def inherited_rule(frame: Frame, callee: Callee) -> str | None:
    """A class of the project tests what it is given as its base does, such as an enumeration."""
    if callee.summary.sort != "class" or not frame.program.has(callee.unit_id):
        return None
    bases = (each.name for each in frame.program.ancestors(callee.unit_id) if isinstance(each, Library))
    names = map(frame.rules.canonical, bases)
    return next((name for name in names if name in frame.rules.validators), None)


def reach_sinks(frame: Frame, sinks: list[Sink], arguments: Arguments, spelt: str) -> None:
    for sink in sinks:
        for selector in sink.arguments:
            taints = [taint for value in arguments.select(selector) for taint in value.all_taints()]
            if taints and _applies(sink, arguments):
                if sink.kind == "ssrf" and is_guarded_client(frame, spelt):
                    taints = [taint.knowing(unproven("ssrf")) for taint in taints]
                plain = str(selector).endswith(_TAKE_TEXT)
                precondition: Literal["local", ""] = "local" if sink.local else ""
                danger = Danger(sink.kind, spelt, sink.built, sink.cwe, sink.severity, sink.fix, precondition, plain)
                danger = replace(danger, before=sink.before, from_callers=sink.from_callers, lead=sink.lead)
                frame.reach(arguments.site, replace(danger, folder=sink.folder), taints)


def _applies(sink: Sink, arguments: Arguments) -> bool:
    wanted = all(arguments.has(selector, settings) for selector, settings in sink.when.items())
    return wanted and not any(arguments.has(selector, settings) for selector, settings in sink.unless.items())


def call_by_rule(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value:
    rules, site = frame.rules, arguments.site
    library = rules.step(name, "()") or (function.library and rules.step(function.library, "()"))
    sinks = [sink for sink in rules.sinks.get(name, ()) if sink.on == "call"]
    if reached := [sink for sink in sinks if not (sink.used and node is frame.discarded)]:
        reach_sinks(frame, reached, _on_their_rows(frame, node, arguments), original_spelling(node.callee))
    result = UNKNOWN
    if source := rules.sources.get(name):
        result = source_value(rules, source, name, site)
        if source.origin == "stored":
            frame.assume(looked_up(Value(taints_of(arguments.all())), site))
        elif arguments.positional:
            result = Value(tuple(taint.member(key_of(arguments.positional[0])) for taint in result.taints))
    elif propagator := rules.propagators.get(name):
        result = _propagated(propagator, name, arguments)
    elif (name in rules.sanitisers or not sinks) and name not in rules.renderers:
        result = Value(taints_of(_inputs(arguments)))
    if renderer := rules.renderers.get(name):
        render(frame, node, arguments, renderer)
    if sanitiser := rules.sanitisers.get(name):
        kinds = cleared_by(sanitiser, rules.all_kinds) if sanitiser.clears or sanitiser.keeps else frozenset()
        result = _sanitised(result, kinds, arguments, spelling(node.callee))
    if validator := rules.validators.get(name):
        facts = frozenset(validator.clears) or rules.all_kinds
        tested = Value(taints_of(value for selector in validator.arguments for value in arguments.select(selector)))
        note, checks = f"checked by `{spelling(node.callee)}`", tuple[Constraint, ...]()
        for taint in tested.taints:
            whole = _before_normalising(taint, rules) if validator.lexical else taint
            if not validator.lexical or NORMALISED in taint.facts:
                checks += checks_on(Value((whole,)), facts, site, note)
            elif _is_as_given(taint, arguments):  # its caller may have normalised it
                checks += checks_on(Value((whole,)), facts if whole != taint else frozenset({SEEMS_INSIDE}), site, note)
        if validator.raises:
            frame.assume(checks)
        else:
            result = Value(when_true=checks)
    frame.ended = frame.ended or name in rules.exits
    return _configured(result, library, arguments)


def _on_their_rows(frame: Frame, node: ir.Call, arguments: Arguments) -> Arguments:
    """A call that runs over several rows is reported at its first, so the evidence shows where the data enters it."""
    if not node.args or node.args[-1].row == node.row:
        return arguments
    shown = copy(arguments)
    shown.positional = arguments.positional.copy()
    for index, (written, value) in enumerate(zip(node.args, arguments.positional, strict=False)):
        if written.row != node.row and value.taints:
            step = (Step(frame.site(written), "is an argument here"),)
            taints = tuple(replace(taint, steps=joined(taint.steps, step)) for taint in value.taints)
            shown.positional[index] = replace(value, taints=taints)
    return shown


def call_unknown(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value:
    library = frame.rules.step(function.library or f"*.{name}", "()")
    receiver = arguments.receiver
    taints = taints_of(arguments.all())
    if taints and _NAMED_AS_VALIDATOR.fullmatch(name):
        checks = checks_on(Value(taints), hoped_of(name), arguments.site, f"checked by `{name}`")
        return Value(when_true=checks)
    if taints and _NAMED_AS_SANITISER.fullmatch(name):
        return _sanitised(Value(taints), hoped_of(name), arguments, name)
    if taints and receiver is not None and _NAMED_AS_LOOKUP.fullmatch(name) and not receiver.from_request:
        frame.assume(looked_up(Value(taints), arguments.site))
        return source_value(frame.rules, _STORAGE, name, arguments.site)
    result = [_opaque(taint, name) for taint in taints]
    if receiver is not None:
        # A caller may pass an object for which the rules know this method.
        own = taints_of([receiver]) if receiver.depth else receiver.taints
        result += (replace(taint.member(f"{name}()"), built_at=None) for taint in own)
    return _configured(Value(distinct(result)) if result else UNKNOWN, library, arguments)


def _inputs(arguments: Arguments) -> list[Value]:
    return [*filter(None, [arguments.receiver]), *arguments.all()]


def _opaque(taint: Taint, name: str) -> Taint:
    return replace(taint.piece(name), facts=taint.facts - {PARSED} | {OPAQUE}, built_at=None)


def _propagated(rule: Propagator, name: str, arguments: Arguments) -> Value:
    taints = taints_of(value for selector in rule.arguments for value in arguments.select(selector))
    if rule.part:
        taints = tuple(taint.piece(name.rpartition(".")[2]) for taint in taints)
    if rule.reads:
        taints = tuple(replace(taint.piece("read"), facts=frozenset({CONTENT}), built_at=None) for taint in taints)
    if rule.decodes:
        taints = tuple(replace(taint, facts=taint.facts - {SEGMENT, NORMALISED} | {DECODED}) for taint in taints)
        taints = tuple(
            replace(taint, facts=taint.facts - _ESCAPED) if _was_escaped(taint) else taint for taint in taints
        )
    if rule.parses:
        gained = {OPAQUE, PARSED} if rule.shapes else {OPAQUE}
        taints = tuple(
            replace(taint, facts=taint.facts - {TEXT, "html", "code", NO_TAGS} | gained, built_at=None)
            for taint in taints
        )
    if rule.normalises:
        taints = tuple(taint.knowing(frozenset({NORMALISED})) for taint in taints)
    if not rule.joins:
        return Value(taints)
    is_on_a_path = arguments.receiver and (arguments.receiver.taints or arguments.receiver.library.endswith("()"))
    folder, *names = _inputs(arguments) if is_on_a_path else arguments.all() or [UNKNOWN]
    last = (folder, *names)[-1]
    for part in names:
        facts = below(folder) | ({JOINED} if part is last and not last.start else set())
        taints = tuple(taint.knowing(facts) if _is_in(taint, part) else taint for taint in taints)
    taints = tuple(taint if _is_in(taint, last) else as_a_folder(taint) for taint in taints)
    ending = last.text or last.start
    return Value(taints, start=f"{HOLE}/{ending}" if ending else "")


def _before_normalising(taint: Taint, rules: RuleIndex) -> Taint:
    """A test of `path.resolve()` is one of `path`, though a parameter's type is not known where it is made."""
    method = f".{taint.path[-1].removesuffix('()')}" if taint.path and taint.path[-1].endswith("()") else None
    is_normalised = method and any(
        rule.normalises and name.endswith(method) for name, rule in rules.propagators.items()
    )
    return replace(taint, path=taint.path[:-1]) if is_normalised else taint


def _is_as_given(taint: Taint, arguments: Arguments) -> bool:
    return taint.origin == "parameter" and any(each.exact for each in (arguments.receiver or UNKNOWN).taints)


def _is_in(taint: Taint, value: Value) -> bool:
    return any((taint.root, taint.path) == (other.root, other.path) for other in value.taints)


def _was_escaped(taint: Taint) -> bool:
    return any(step.role == "sanitiser" for step in taint.steps)


def _sanitised(value: Value, kinds: frozenset[str], arguments: Arguments, spelt: str) -> Value:
    if not kinds:
        return UNKNOWN
    step = Step(arguments.site, f"passes through `{spelt}`", "sanitiser")
    if spent := {before for fact, before in _SPENT.items() if fact in kinds}:
        value = value.mapped(lambda taint: replace(taint, facts=taint.facts - spent))
    return value.mapped(lambda taint: taint.knowing(kinds, step))


def _configured(result: Value, library: str, arguments: Arguments) -> Value:
    """A library object remembers the constant settings that it was made with."""
    if not library:
        return result
    settings = {name: value for name, value in arguments.named.items() if value.is_constant or value.library}
    if "autoescape" in arguments.named and not arguments.named["autoescape"].is_constant:
        settings["autoescape"] = constant(True)  # `select_autoescape()`, or a function of the template's name
    first = arguments.at(0) or UNKNOWN
    if first.is_constant or first.start:
        settings["<first>"] = first if first.is_constant else Value(start=first.start)
    if arguments.receiver is not None and arguments.receiver.library:
        settings = {k: v for k, v in (arguments.receiver.fields or {}).items() if not v.all_taints()} | settings
    return record(settings, result.taints, library) if settings else replace(result, library=library)
