"""Mutations that change how the code reads and not what it does."""

import ast
import builtins
from itertools import pairwise
from pathlib import PurePosixPath

from scanner.languages.python.edits.draft import (
    Draft,
    Function,
    assigned_in,
    declared_in,
    expression,
    imported_name,
    names_in,
    parsed,
)

_SEE_THEIR_FRAME = {"locals", "vars", "globals", "super"}
_BOUND_TO_THEIR_SCOPE = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Lambda, ast.comprehension)


def rename(draft: Draft) -> bool:
    function = draft.function
    inner_scopes = any(isinstance(n, Function | ast.ClassDef) and n is not function for n in ast.walk(function))
    # A secret is known by its name, so a rename would change the label.
    if inner_scopes or draft.original.family == "secrets" or {"locals", "vars"} & set(names_in(function)):
        return False
    loops = [node.target for node in ast.walk(function) if isinstance(node, ast.comprehension)]
    kept = declared_in(function).union(assigned_in(*loops))
    local = [name for name in assigned_in(*function.body) if name not in kept]
    new = dict(zip(local, draft.fresh_names("item"), strict=False))
    return bool(
        draft.rewrite(lambda n: ast.Name(new[n.id], n.ctx) if isinstance(n, ast.Name) and n.id in new else None)
    )


def reorder(draft: Draft) -> bool:
    """Swap two statements that cannot affect each other, and the function with the one beside it."""
    body, siblings = draft.function.body, draft.siblings
    statements = next((i for i, pair in enumerate(pairwise(body)) if _commute(*pair) or _commute(*pair[::-1])), None)
    functions = next((i for i, pair in enumerate(pairwise(siblings)) if draft.function in pair and _apart(*pair)), None)
    for block, index in ((body, statements), (siblings, functions)):
        if index is not None:
            block[index : index + 2] = block[index + 1], block[index]
    return statements is not None or functions is not None


def _commute(constant: ast.stmt, other: ast.stmt) -> bool:
    match constant:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant()):
            simple = isinstance(other, ast.Assign | ast.Import | ast.ImportFrom)
            return simple and name not in {*names_in(other), *declared_in(other)}
    return False


def _apart(one: ast.stmt, other: ast.stmt) -> bool:
    if not isinstance(one, Function) or not isinstance(other, Function):
        return False
    return one.name != other.name and one.name not in names_in(*other.decorator_list, other.args)


def extract(draft: Draft) -> bool:
    if not (helper := _take_helper(draft, draft.original.path)):
        return False
    draft.add_at_top_level(helper)
    return True


def move(draft: Draft) -> bool:
    original = PurePosixPath(draft.original.path)
    path = original.with_name(f"{original.stem.strip('_')}_steps.py")
    if not path.stem.isidentifier() or not (helper := _take_helper(draft, str(path))):
        return False
    draft.other_files[str(path)] = ast.Module([helper], [])
    draft.add_at_top_level(parsed(f"from {'.' if len(path.parts) > 1 else ''}{path.stem} import {helper.name}"))
    return True


def _take_helper(draft: Draft, path: str) -> ast.FunctionDef | None:
    """Turn a statement's value into a helper for `path`: the labelled line's if it can, else the longest call."""
    values = [
        node.value
        for node in ast.walk(draft.function)
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Return) and node.value and _portable(node.value)
    ]
    line = draft.original.line
    value = max(values, key=lambda v: (v.lineno <= line <= (v.end_lineno or 0), len(ast.dump(v))), default=None)
    if value is None or any(isinstance(n, Function | ast.ClassDef) for s in draft.function.body for n in ast.walk(s)):
        return None
    scopes = [draft.function, *(scope for scope in draft.around if isinstance(scope, Function))]
    variables = {*assigned_in(*scopes), *(n.arg for s in scopes for n in ast.walk(s.args) if isinstance(n, ast.arg))}
    local = variables.union(*map(declared_in, scopes))
    shadowed = {*assigned_in(draft.tree), *declared_in(draft.tree)}
    parameters, imports = [], []
    for name in names_in(value):
        if name not in local and (path == draft.original.path or (hasattr(builtins, name) and name not in shadowed)):
            continue
        statements = [] if name in variables else _imports_of(name, scopes if name in local else [draft.tree])
        imports += statements
        parameters += [] if statements else [name]
    name = next(draft.fresh_names("step"))
    helper = parsed(f"def {name}({', '.join(parameters)}): pass")
    assert isinstance(helper, ast.FunctionDef)
    helper.body = [*imports, ast.Return(value)]
    draft.rewrite(lambda node: expression(f"{name}({', '.join(parameters)})") if node is value else None)
    draft.helper = path, name
    return helper


def _portable(value: ast.expr) -> bool:
    nodes = list(ast.walk(value))
    private = any(isinstance(node, ast.Attribute) and node.attr.startswith("__") for node in nodes)
    if private or any(isinstance(node, _BOUND_TO_THEIR_SCOPE) for node in nodes):
        return False
    return any(isinstance(node, ast.Call) for node in nodes) and _SEE_THEIR_FRAME.isdisjoint(names_in(value))


def _imports_of(name: str, scopes: list[Function] | list[ast.Module]) -> list[ast.stmt]:
    found: dict[str, ast.stmt] = {}
    for scope in scopes:
        for node in scope.body if isinstance(scope, ast.Module) else ast.walk(scope):
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if imported_name(alias) == name:
                    one = ast.ImportFrom(node.module, [alias], node.level) if isinstance(node, ast.ImportFrom) else None
                    statement = one or ast.Import([alias])
                    found[ast.unparse(statement)] = statement
    return list(found.values())
