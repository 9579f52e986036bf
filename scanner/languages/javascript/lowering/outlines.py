"""Which functions and classes of a JavaScript or TypeScript file are units, and what they are called.

Whatever has a name is a unit, and so is a request handler. Other callbacks stay in the function that holds them.
"""

import re
from collections.abc import Iterator, Sequence

from scanner.languages.javascript.lowering.handlers import Handlers, parameters_of, router_of
from scanner.languages.syntax import Syntax, child_of_type, parts_of, text_of
from scanner.languages.units import Outline
from scanner.model import ir
from scanner.model.limits import MAX_DEPTH, too_deep
from scanner.program.class_index import deriving_from
from scanner.program.scopes import unshadowed

DEFAULT = "default"  # the name under which a module binds what it exports as a whole

_EXPORT = re.compile(r"(?:module\.)?exports(?:\.([\w$]+))?")
_MEMBER = re.compile(r"(?:([\w$]+)\.(?:(prototype|methods|statics)\.)?)?([\w$#]+)")
_PROTOTYPE = re.compile(r"([\w$]+)\.prototype")
_PROTOTYPE_ALIAS = re.compile(r"([\w$]+) = ([\w$]+)\.prototype\b(?!\.)")
_REQUEST_NAME = re.compile(r"_?(?:req|request|ctx)")
_RESPONSE_NAME = re.compile(r"_?(?:res|resp|response|reply)")
_TAKES_NAMED_CALLBACK = frozenset({"get", "post", "put", "patch", "delete", "del", "all", "head", "options", "use"})
_TAKES_A_TOOL = frozenset({"tool", "registerTool", "prompt", "registerPrompt", "resource", "registerResource"})
_TAKES_A_HANDLER = frozenset({"createServer", "setRequestHandler", "defineEventHandler", "eventHandler"})
_TAKES_A_PROCEDURE = frozenset({"query", "mutation", "subscription"})
_PROCEDURE_INPUT = re.compile(r"\b(?:input|opts)\b")
_TEST_BLOCKS = frozenset({"describe", "it", "test", "context", "suite"})
_OPERATIONS = frozenset({"Query", "Mutation", "Subscription"})  # the keys of a map of GraphQL resolvers
_TRANSPARENT = frozenset({"parenthesized_expression", "as_expression", "satisfies_expression"})
_HANDS_OUT = frozenset({"arrow_function", "return_statement", "array"})
_NAME_FIELDS = {"variable_declarator": "name", "assignment_expression": "left", "pair": "key"}
_MAX_NAME = 80


def exported_name(target: str) -> str | None:
    """`x` for CommonJS's `exports.x`, and DEFAULT for `module.exports`."""
    export = _EXPORT.fullmatch(target)
    return (export[1] or DEFAULT) if export else None


def outlines_of(definitions: Sequence[Syntax], handlers: Handlers) -> Iterator[Outline]:
    prototypes: dict[str, str] = {}  # `Cart` under `proto`, after `var proto = Cart.prototype`
    around: list[tuple[int, Outline | None]] = []  # where each enclosing definition ends, and its function unit
    for node in definitions:
        while around and around[-1][0] <= node.start_byte:
            around.pop()
        if len(around) > MAX_DEPTH:
            raise too_deep()
        function = around[-1][1] if around else None
        outline = _outline(node, function is not None, handlers, prototypes)
        if not outline and function and function.node.end_byte == around[-1][0] and _is_a_made_function(node):
            name = _plain(node.child_by_field_name("name")) or "<anonymous>"
            outline = Outline("function", node, node, name, is_value=True)
        if outline and outline.kind == "function":
            outline.aliases = handlers.aliases(node, outline.name) or _given_jquery(node)
            router = router_of(node, outline.name, outline.aliases)
            if function and router and router in parameters_of(function.node):
                function.aliases[router] = "app"
            function = outline
        around.append((node.end_byte, function))
        if outline:
            outline.binds += _implemented(node) if outline.kind == "class" and outline.binds else ()
            yield outline


def _outline(node: Syntax, in_function: bool, handlers: Handlers, prototypes: dict[str, str]) -> Outline | None:
    kind: ir.UnitKind = "class" if "class" in node.type else "function"
    own_name = _plain(node.child_by_field_name("name"))
    holder = node.parent or node
    while holder.type in _TRANSPARENT and holder.parent:
        holder = holder.parent
    if holder.type == "export_statement":
        is_default = child_of_type(holder, DEFAULT, "=") is not None
        names = tuple(filter(None, [own_name, DEFAULT * is_default])) or (DEFAULT,)
        return Outline(kind, node, holder, names[0], names)
    if holder.type == "class_body":
        return Outline(kind, node, node, own_name, (own_name,), first=next(iter(decorators_before(node)), None))
    if holder.type.endswith("field_definition"):
        name = _plain(holder.child_by_field_name("name") or holder.child_by_field_name("property"))
        return Outline(kind, node, holder, name, (name,))
    if node.type.endswith("_declaration") and own_name:
        return Outline(kind, node, node, own_name, (own_name,))
    if node.type == "method_definition":
        return _entry(kind, node, holder, own_name)
    if holder.type in _NAME_FIELDS:
        return _assigned(kind, node, holder, in_function, prototypes)
    body = node.child_by_field_name("body")
    is_block = body is not None and body.type == "statement_block"
    if kind == "class" or (is_block and not in_function) or _is_entry(node, holder) or _is_named_callback(holder):
        return Outline(kind, node, node, own_name or _callback_name(holder), is_value=True)
    if not handlers.may_serve(node):
        return None
    name, is_handed_out = own_name or _callback_name(holder), holder.type in _HANDS_OUT
    serves = handlers.aliases(node, name) or (is_handed_out and handlers.reads_a_request(node))
    return Outline(kind, node, node, name, is_value=True) if serves else None


def _given_jquery(function: Syntax) -> dict[str, str]:
    """A plugin is wrapped in a function that is called at once, with jQuery."""
    around = function.parent
    call = around.parent if around and around.type == "parenthesized_expression" else around
    given = parts_of(call.child_by_field_name("arguments")) if call and call.type == "call_expression" else []
    pairs = zip(parameters_of(function), given, strict=False) if given else ()
    return {name: "$" for name, each in pairs if name != "$" and _plain(each) in ("jQuery", "window.jQuery")}


def _is_a_made_function(node: Syntax) -> bool:
    """One that a function returns is called from elsewhere, perhaps by a library's user."""
    return node.parent is not None and node.parent.type == "return_statement" and bool(parameters_of(node))


def _implemented(definition: Syntax) -> tuple[str, ...]:
    clauses = parts_of(child_of_type(definition, "class_heritage"))  # only TypeScript's grammar has clauses
    named = (part.child_by_field_name("name") or part for clause in clauses for part in parts_of(clause))
    return tuple(deriving_from(text_of(name)) for name in named if name.type.endswith("identifier"))


def _assigned(
    kind: ir.UnitKind, node: Syntax, holder: Syntax, in_function: bool, prototypes: dict[str, str]
) -> Outline:
    name, statement = _plain(holder.child_by_field_name(_NAME_FIELDS[holder.type])), holder.parent or holder
    if holder.type == "pair":
        return _entry(kind, node, statement, name, holder)
    outer = statement.parent or statement
    if holder.type == "variable_declarator" and len(parts_of(statement)) == 1 and outer.type != "for_statement":
        return Outline(kind, node, outer if outer.type == "export_statement" else statement, name, (name,))
    if statement.type == "expression_statement":
        before = statement.prev_named_sibling
        if before and before.end_byte - before.start_byte < 2 * _MAX_NAME:
            prototypes.update(_PROTOTYPE_ALIAS.findall(text_of(before)))
        if not in_function and (exported := exported_name(name)):
            own_name = _plain(node.child_by_field_name("name")) if exported == DEFAULT else ""
            names = tuple(filter(None, [own_name, exported, unshadowed(exported) * (exported != DEFAULT)]))
            return Outline(kind, node, statement, names[0], names)
        member = _MEMBER.fullmatch(name)
        if member and not member[2] and (owner := prototypes.get(member[1])):
            return Outline(kind, node, statement, member[3], (member[3],), owner=owner)
        if member and member[1] and member[1] != "this" and (member[2] or not in_function):
            return Outline(kind, node, statement, member[3], (member[3],), owner=member[1])
    is_member, name = name.startswith("this."), exported_name(name) or name.removeprefix("this.")
    return Outline(kind, node, node, name, is_value=True, first=holder, is_member=is_member)


def _entry(kind: ir.UnitKind, node: Syntax, literal: Syntax, name: str, first: Syntax | None = None) -> Outline:
    """A function in an object. That may be a prototype, be copied to one, or be Babel's description of a method."""
    holder, owner = literal.parent or literal, ""
    if holder.type == "array" and holder.parent and _call_of(holder.parent)[0].endswith("createClass"):
        owner, name = _plain(parts_of(holder.parent)[0]), _plain(parts_of(literal)[0].child_by_field_name("value"))
    elif holder.type in ("assignment_expression", "arguments") and parts_of(holder)[1:2] == [literal]:
        owner = prototype[1] if (prototype := _PROTOTYPE.fullmatch(text_of(parts_of(holder)[0]))) else ""
    if owner and name:
        return Outline(kind, node, node, name, (name,), is_value=True, first=first, owner=owner)
    return Outline(kind, node, node, _object_name(literal) + (name or "<unnamed>"), is_value=True, first=first)


def decorators_before(member: Syntax) -> list[Syntax]:
    """TypeScript's grammar puts a method's decorators beside it, not inside it."""
    found = []
    sibling = member.prev_named_sibling
    while sibling is not None and sibling.type in ("decorator", "comment"):
        found += [sibling] if sibling.type == "decorator" else []
        sibling = sibling.prev_named_sibling
    return found[::-1]


def _plain(node: Syntax | None) -> str:
    if node is None:
        return ""
    return " ".join(text_of(node).strip("'\"`").split())[:_MAX_NAME] or "<unnamed>"


def _object_name(literal: Syntax) -> str:
    holder = literal.parent
    if (
        holder is not None
        and holder.type == "pair"
        and (key := _plain(holder.child_by_field_name("key"))) in _OPERATIONS
    ):
        return f"{key}."
    is_named = holder is not None and holder.type == "variable_declarator"
    return f"{_plain(holder.child_by_field_name('name'))}." if holder and is_named else ""


def _is_entry(function: Syntax, holder: Syntax) -> bool:
    callee, label = _call_of(holder)
    if callee.endswith("asyncToGenerator") or (
        callee == "mark" and _plain(function.child_by_field_name("name")).startswith("_callee")
    ):
        return True  # what was an `async` function, before Babel
    if callee in _TAKES_A_PROCEDURE:
        return _PROCEDURE_INPUT.search(text_of(function.child_by_field_name("parameters"))) is not None
    return callee in _TAKES_A_HANDLER or (callee in _TAKES_A_TOOL and bool(label)) or _handles_requests(function)


def _handles_requests(function: Syntax) -> bool:
    names = parameters_of(function)[:4] or [""]
    if any(_RESPONSE_NAME.fullmatch(name) for name in names[1:]) and not names[0].startswith("e"):
        return True
    return names[0] == "ctx" or (len(names) > 1 and any(_REQUEST_NAME.fullmatch(name) for name in names[:2]))


def _call_of(holder: Syntax) -> tuple[str, str]:
    """The last name of the callee, and its first argument if that is a string."""
    call = holder.parent if holder.type == "arguments" else None
    callee = call and call.child_by_field_name("function")
    callee = callee and (callee.child_by_field_name("property") or callee)
    if callee is None or not callee.type.endswith("identifier"):
        return "", ""
    first = next(iter(parts_of(holder)), None)
    return text_of(callee), _plain(first) if first and first.type in ("string", "template_string") else ""


def _is_named_callback(holder: Syntax) -> bool:
    callee, label = _call_of(holder)
    if callee and not label and holder.parent and holder.parent.parent:  # `app.get("/a", wrap(() => ...))`
        callee, label = _call_of(holder.parent.parent)
    return bool(label) and (
        callee in _TEST_BLOCKS | _TAKES_A_TOOL or (callee in _TAKES_NAMED_CALLBACK and label[0] in "/*")
    )


def _callback_name(holder: Syntax) -> str:
    callee, label = _call_of(holder)
    wrapper = holder.parent.parent if callee and not label and holder.parent else None
    if wrapper is not None and wrapper.type in _NAME_FIELDS:  # `const list = wrap(async (req, res) => ...)`
        name = _plain(wrapper.child_by_field_name(_NAME_FIELDS[wrapper.type]))
        return exported_name(name) or name.removeprefix("this.")
    if wrapper is not None and _is_named_callback(wrapper):
        callee, label = _call_of(wrapper)
    return f"<{f'{callee} {label}'.strip() or 'anonymous'}>"
