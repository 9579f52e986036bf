"""Rendering a template, and the calls that its lowered body is made of."""

import re

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.escaping import is_switched_on, switched_off_at
from scanner.dataflow.frame import TEMPLATE_PREFIX, Frame
from scanner.dataflow.inline_templates import unescaped_outputs
from scanner.dataflow.members import library_value
from scanner.dataflow.names import symbolic
from scanner.dataflow.project_calls import apply_hits, carried
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import NO_TAGS, PARSED, TEXT, Taint, joined
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value, made_from
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site
from scanner.program.outline import outline_of
from scanner.program.requirements import is_required
from scanner.program.syntax import called_name, text_of
from scanner.program.targets import Variable
from scanner.rules.schema import Renderer

_RAW_FIX = "Remove `|safe` (or whatever switches escaping off here), or clean the value with an HTML sanitiser first."
_SCRIPT_FIX = "Pass the value as JSON (`|tojson`, `json_script`), or put it in a quoted attribute and read it there."
RAW_OUTPUT = Danger("html", "unescaped output", fix=_RAW_FIX, in_a_page=True)
SCRIPT_OUTPUT = Danger("html", "output in a script or a link", severity="medium", fix=_SCRIPT_FIX)
_NAMES_THE_CONTEXT = re.compile(r"\w*context\w*|dictionary|value")  # any other keyword is one variable
ANY_RENDERER = Renderer(names=("the project's own",))
_OUTPUTS = {
    "<raw>": RAW_OUTPUT,
    "<script>": SCRIPT_OUTPUT,
    "<output>": Danger("html", "output with auto-escaping off", fix="Turn auto-escaping on.", precondition="output"),
}


def render(frame: Frame, node: ir.Call, arguments: Arguments, rule: Renderer) -> None:
    receiver = arguments.receiver or UNKNOWN
    settings = receiver.fields or {}
    names = [value.text for value in (*arguments.all(), settings.get("<first>", UNKNOWN)) if value.text]
    escapes = rule.escapes or ("autoescape" in settings and settings["autoescape"].truth is not False)
    fields = (settings.get("locals", UNKNOWN).fields or {}) | arguments.named  # Express's `res.locals`
    whole = (value for name, value in arguments.named.items() if _NAMES_THE_CONTEXT.fullmatch(name))
    for mapping in (value for value in (*arguments.flat(), *whole) if not value.library):
        fields |= mapping.fields or {}
    fields |= (arguments.more_named or UNKNOWN).fields or {}
    rest = arguments.more_named or Value(tuple(t for value in arguments.positional[1:] for t in value.taints))
    context = Value(tuple(map(_as_any_variable, rest.taints)), fields=fields, depth=1)
    if not any(TEMPLATE_PREFIX + name in frame.callees for name in names):
        source = settings.get("<first>") if receiver.library else arguments.at(0) or arguments.named.get("source")
        text = (source.text or source.start) if source else ""
        if "{{" in text:
            return fill_inline(frame, node, text, context, escapes=escapes or "</" not in text)
        calls = (call for call in outline_of(frame.unit).calls if "render" in called_name(call))
        others = {text_of(given) for call in calls for given in call.args[:2]}  # each has its own engine
        names = [] if names else [name for name in _linked(frame) if name not in others]  # chosen at run time
    for name in names:
        fill(frame, node, name, context, rule, escapes=escapes and not _is_left_unescaped(frame, name, rule))
    return None


def _is_left_unescaped(frame: Frame, name: str, rule: Renderer) -> bool:
    template = frame.callees.get(TEMPLATE_PREFIX + name)
    if template is None or not template.unit_id.path.endswith(rule.unescaped_extensions):
        return False
    is_that_release = not rule.since or is_required(frame.program, frame.unit_id.path, rule.since)
    return is_that_release and not is_switched_on(frame.program, template.unit_id.path, rule)


def _as_any_variable(taint: Taint) -> Taint:
    """A context that was made from input in some way has few variables that hold it."""
    is_sent_whole = taint.exact or PARSED in taint.facts or TEXT in taint.facts
    return taint if is_sent_whole or taint.origin != "request" else taint.knowing(unproven("html"))


def fill_linked(frame: Frame, node: ir.Node, context: Value) -> None:
    for name in _linked(frame):
        fill(frame, node, name, context)


def _linked(frame: Frame) -> list[str]:
    return [name.removeprefix(TEMPLATE_PREFIX) for name in frame.callees if name.startswith(TEMPLATE_PREFIX)]


def fill_inline(frame: Frame, node: ir.Call, text: str, context: Value, *, escapes: bool) -> None:
    """A template that is written in the code. A flaw is at its tag, if that is in sight."""
    for tag, (root, *path) in unescaped_outputs(text, escapes=escapes):
        value = frame.member(context, root, node)
        if root == "request" and not value.taints:
            value = Value(library=frame.rules.parameters[root])
        for name in path:
            value = frame.member(value, name, node)
        if value.taints:
            frame.reach(_site_of_tag(frame, node, tag), RAW_OUTPUT, value.taints)


def _site_of_tag(frame: Frame, node: ir.Call, tag: str) -> Site:
    variable = frame.program.resolve(frame.unit_id, node.args[0]) if node.args else None
    for unit_id in (frame.unit_id, *([variable.unit_id] if isinstance(variable, Variable) else [])):
        for row, line in enumerate(frame.program.unit(unit_id).text):
            if tag in line:
                return Site(*unit_id, row)
    return frame.site(node)


def fill(
    frame: Frame, node: ir.Node, name: str, context: Value, rule: Renderer | None = None, *, escapes: bool = True
) -> None:
    template = frame.callees.get(TEMPLATE_PREFIX + name)
    if template is None:
        return
    given = {variable: _in_context(frame, node, context, variable) for variable in template.summary.keyword}
    if "g" in given and "g" not in (context.fields or ()):
        given["g"] = frame.request_state()
    note = f"rendered in {template.unit_id.path}"
    apply_hits(frame, template.summary, Substitution(frame.rules, given.get, frame.site(node), note))
    passed = carried(frame, given, frame.site(node), note)
    if passed and escapes and (switch := switched_off_at(frame.program, template.unit_id.path, _engine(frame, rule))):
        step, escapes = (Step(switch, "auto-escaping is switched off here"),), False
        passed = {key: v.mapped(lambda t: replace(t, steps=joined(t.steps, step))) for key, v in passed.items()}
    frame.hand_over(template.unit_id, passed, unescaped=not escapes)


def _engine(frame: Frame, rule: Renderer | None) -> tuple[str, ...]:
    """The words that the engine's settings go by. Where no rule names the call, the unit's libraries tell."""
    if frame.unit.kind == "template":  # an included one is escaped as its parent is
        return ()
    if rule is not None and rule is not ANY_RENDERER:
        return rule.configured_by
    used = {name.partition(".")[0] for name in frame.program.links(frame.unit_id).libraries}
    rules = frame.rules.renderers
    known = [rules[name] for name in rules if name.partition(".")[0] in used - {"*"}] or rules.values()
    return tuple(word for each in known for word in each.configured_by)


def _in_context(frame: Frame, node: ir.Node, context: Value, variable: str) -> Value:
    """Django's base views put the address's parts in the context. A name that the view sets is not one of them."""
    value = frame.member(context, variable, node)
    if not value.taints or variable not in (context.fields or ()):
        return value
    inherited = ("get_context_data", variable)
    return replace(value, taints=tuple(t for t in value.taints if t.built_at or t.path[-2:] != inherited))


def call_in_template(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    if name in _OUTPUTS:
        # A form's widgets escape what they show. `request.form`, read in the page itself, has none.
        given = made_from(*arguments.positional).taints
        shown = [t for t in given if not t.root.endswith("form") or (t.origin == "request" and len(t.steps) == 1)]
        frame.reach(arguments.site, _OUTPUTS[name], shown)
        return UNKNOWN
    if name == "<page script>":
        return _run_in_browser(frame, arguments.positional[0])
    if name == "<include>":
        included = arguments.positional[0].text if arguments.positional else None
        template = frame.callees.get(f"{TEMPLATE_PREFIX}{included}")
        if included and template:
            known = frame.state.variables | arguments.named
            fields = {variable: known.get(variable) or symbolic(variable) for variable in template.summary.keyword}
            frame.outer_names |= {variable: symbolic(variable) for variable in fields if variable not in known}
            fill(frame, node, included, Value(fields=fields, depth=1))
        return UNKNOWN
    if name.startswith("|") and name != "|escape":
        return _filtered(frame, name, arguments)
    conventional = frame.rules.canonical(frame.rules.conventional.get(name, "")) if arguments.receiver is None else ""
    if conventional in frame.rules.sources:
        return library_value(frame.rules, conventional, arguments.site)
    return UNKNOWN if name.startswith(("<", "|")) or conventional in frame.rules.sanitisers else None


def _filtered(frame: Frame, name: str, arguments: Arguments) -> Value:
    """A filter passes its data on, unless it is the project's own and all that it returns has been made safe."""
    callee = frame.callees.get(name)
    if callee is None:
        return made_from(*arguments.positional)
    parameters = [each for each in callee.summary.positional if each != "context"]  # which the engine fills in
    given = dict(zip(parameters, arguments.positional, strict=False)) | arguments.named
    apply_hits(frame, callee.summary, Substitution(frame.rules, given.get, arguments.site, f"passed to `{name[1:]}`"))
    returned = callee.summary.returned
    taints = returned.all_taints()
    if not taints or any(taint.facts.isdisjoint(("html", NO_TAGS)) for taint in taints):
        return made_from(*arguments.positional)
    return Substitution(frame.rules, given.get, arguments.site, f"returned by `{callee.symbol}`").value(returned)


def _run_in_browser(frame: Frame, script: Value) -> Value:
    """A page's script is in another language, and sees nothing of the render context."""
    outside = frame.rules, frame.language, frame.outer_names
    language = frame.program.languages[frame.language.script_language]
    frame.rules, frame.language, frame.outer_names = frame.program.rules.of(language.rules), language, {}
    frame.run_lambda(script.function, [])
    frame.rules, frame.language, frame.outer_names = outside
    return UNKNOWN
