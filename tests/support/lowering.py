"""Lowering a snippet, and spelling its IR compactly enough to compare with a string."""

from textwrap import dedent

from scanner.languages import LANGUAGES
from scanner.model import ir
from scanner.sources.snapshot import SourceFile


def lowered(path, text):
    return LANGUAGES.lower(SourceFile(path, dedent(text).lstrip("\n").encode()))


def units_of(path, text):
    return {unit.key: unit for unit in lowered(path, text).units}


def body_of(path, text):
    """The last unit's statements, spelled."""
    return [spelled(statement) for statement in lowered(path, text).units[-1].body]


def spelled(node):
    match node:
        case ir.Name():
            return node.id
        case ir.Const() | ir.Evaluate():
            return spelled(node.value)
        case ir.Attribute():
            return f"{spelled(node.value)}.{node.name}"
        case ir.Call():
            return f"{spelled(node.callee)}({', '.join(map(spelled, node.args + node.keywords))})"
        case ir.Keyword():
            return f"{node.name or '**'}={spelled(node.value)}"
        case ir.Binary():
            return f"({spelled(node.left)} {node.op} {spelled(node.right)})"
        case ir.Assign():
            return " = ".join(map(spelled, (*node.targets, node.value)))
        case ir.Parameter():
            return node.name
        case ir.Node():
            fields = [getattr(node, field) for field in node.__struct_fields__[1:]]
            while fields and fields[-1] in (None, (), False):
                fields.pop()
            return f"{type(node).__name__}({', '.join(map(spelled, fields))})"
        case tuple():
            return f"[{', '.join(map(spelled, node))}]"
    return repr(node)


def depth_of(item):
    """In nodes."""
    if isinstance(item, ir.Node):
        return 1 + max(depth_of(getattr(item, field)) for field in item.__struct_fields__)
    return max(map(depth_of, item), default=0) if isinstance(item, tuple) else 0
