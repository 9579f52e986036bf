"""Files that are written below a folder, under a name that came with their content or from an address (CWE-22).

No request need be in sight: whoever supplies an entry's bytes also chose its name.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from scanner.checks.subject import Subject, first
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.code import Code
from scanner.program.outline import spelling
from scanner.program.syntax import arguments_of, called_name, key_read, last_name, receiver_of, text_of
from scanner.program.unit_index import Binding

HINTS = (
    "write",
    "urlretrieve",
    "download",
    "copyfileobj",
    "urlparse(",
    "urlsplit(",
    "save",
    "rmtree",
    "unlink",
    "remove(",
)
_A_NAME = re.compile(r"(?i)(?:^|_)(?:(?:file|path|rel)?(?:name|path)|key|title)$")
_CONTAINS = re.compile(r"""relative_to|commonp|safe_?join|\.parents\b|(?:real|abs)path\(|["'/]\.\.["'/]|pardir""")
_CHECKS = re.compile(r"(?i)safe|secure|sanit|valid|check|verify|within|inside|clean|slug|(?:^|_)(?:full)?match$")
_KEEPS_A_NAME = re.compile(
    r"str|(?:Pure)?(?:Posix)?Path|join(?:path)?|[lr]?strip|lower|decode|unquote|normpath|dirname|remove(?:pre|suf)fix"
    r"|as_posix|with_suffix|fspath|resolve|absolute|expanduser"
)
_LISTS_A_FOLDER = re.compile(r"glob|iterdir|listdir|scandir|walk")
_MOST_JOINS = 40  # in one function, which is read again for each
_MOST_STEPS = 40  # back from one name
_LONGEST_HELPER = 12  # rows
_COLLECTS = frozenset({"zip", "enumerate", "dict", "defaultdict"})
_A_PEERS = re.compile(
    r"(?i)(?:^|_)(?:packet|msg|message|header|member|manifest|payload|resp|response|reply|attachment)$"
)
_CHANGES = frozenset({"rmtree", "unlink", "mkdir", "makedirs"})
_A_WRITING_MODE = re.compile(r"[wax][bt+]*")
_WRITES = re.compile(r"^write_(?:text|bytes)$|urlretrieve|download")
_SAVES = re.compile(r"_*(?:write|save|store)(?:_(?:to_)?(?:file|data|content))?")
_RENDERS = re.compile(r"render|dump|format")
_A_STREAM = re.compile(r"stream|data|content|file_?obj")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if code.unit.kind == "function" and not subject.routes and not _CONTAINS.search(code.text):
        joins = islice((node for node in ir.walk(code.unit.body) if _names_joined(code, node)), _MOST_JOINS)
        yield from first(claim for join in joins for claim in _claims(subject, join))


def _claims(subject: Subject, join: ir.Node) -> Iterator[Claim]:
    code = subject.code
    for name in (origin for part in _names_joined(code, join) for origin in _origins(code, part)):
        is_of_an_address, entry = _is_an_addresss_path(code, name), _entry(code, name)
        if not (is_of_an_address or entry):
            continue
        is_sent = is_of_an_address or _A_PEERS.search(last_name(_field(name)[0]))
        calls = (holder for holder, _ in code.index.onward(join, _keeps_the_path) if isinstance(holder, ir.Call))
        if is_sent:
            sink = next((call for call in calls if _changes_files(code, call)), None)
        else:
            sink = next((call for call in calls if entry and _stores(code, call, name, entry)), None)
        if sink is not None and not _is_checked(code, name):
            what = "the path of an address" if is_of_an_address else "an entry's own name"
            message = f"A file is changed under {what}, and nothing keeps `../` in that from leaving the folder."
            steps = Step(code.site(name), f"takes {what}", "source"), Step(code.site(join), "is joined to a folder")
            yield subject.claim("unchecked-file-name", sink, message, *steps)


def _names_joined(code: Code, node: ir.Node, *, follows: bool = True) -> tuple[ir.Expr, ...]:
    match node:
        case ir.Binary(op="/", right=name):
            return (name,)
        case ir.Call(callee=ir.Attribute(name="joinpath"), args=names):
            return names
        case ir.Call(args=(_, *names)) if called_name(node) in ("join", "Path") and names:
            return tuple(names) if "path" in code.library(node.callee) else ()
        case ir.Concat(parts=parts) if {" ", ":"}.isdisjoint("".join(text_of(part) or "" for part in parts)):
            return tuple(part for before, part in pairwise(parts) if (text_of(before) or "").endswith("/"))
        case ir.Call() if follows and (callee := code.callee(node)):
            joined = _joined_by(code.other(callee))
            return tuple(given for parameter, given in code.passed(node, callee) if parameter in joined)
    return ()


def _joined_by(helper: Code) -> set[str]:
    """The parameters that a short function puts after a folder in the path that it returns."""
    if len(helper.unit.text) > _LONGEST_HELPER or _CONTAINS.search(helper.text):
        return set()
    returned = (node for each in helper.index.returns for node in helper.index.backward(each.value))
    names = (
        name
        for node in returned
        for part in _names_joined(helper, node, follows=False)
        for name in _origins(helper, part)
    )
    return {name.id for name in names if isinstance(name, ir.Name) and not _is_checked(helper, name)}


def _origins(code: Code, name: ir.Expr) -> Iterator[ir.Expr]:
    """What a name is read from, by steps that leave any `..` in it."""
    found, seen = [name], {id(name)}
    for each in islice(found, _MOST_STEPS):  # grows as it goes
        inner = _made_from(code, each)
        if inner is None:
            yield each
        for part in inner or ():
            if part is not None and id(part) not in seen:
                seen.add(id(part))
                found.append(part)


def _made_from(code: Code, name: ir.Expr) -> list[ir.Expr | None] | None:
    match name:
        case ir.Name() if (bindings := code.index.reaching(name)) and all(each.exact for each in bindings):
            return [each.value for each in bindings]
        case ir.Call() if _KEEPS_A_NAME.fullmatch(called_name(name)):
            return [*name.args, receiver_of(name)] if "strip" not in called_name(name) else [receiver_of(name)]
        case ir.Slice(value=whole) | ir.Attribute(value=whole, name="parent") | ir.Spread(value=whole):
            return [whole]
        case ir.Concat(parts=parts):
            return [part for part in parts[:1] if not isinstance(part, ir.Const)]
        case ir.Binary(op="+" | "or", left=left):
            return [left]
    return None


def _keeps_the_path(call: ir.Call, _: ir.Node) -> bool:
    return bool(_KEEPS_A_NAME.fullmatch(called_name(call))) or called_name(call) == "open"


def _is_checked(code: Code, name: ir.Expr) -> bool:
    """Whether anything that may refuse it is given it, or a path made from it."""
    alike = (each for each in ir.walk(code.unit.body) if type(each) is type(name) and _spelt(each) == _spelt(name))
    holders = (holder for each in alike for holder, _ in code.index.onward(each, _keeps_the_path))
    return any(isinstance(each, ir.Call) and _may_refuse(code, each) for each in holders)


def _may_refuse(code: Code, call: ir.Call) -> bool:
    callee = code.callee(call)
    return bool(_CONTAINS.search(code.other(callee).text) if callee else False) or bool(
        _CHECKS.search(called_name(call))
    )


def _spelt(node: ir.Node) -> tuple[str, str]:
    owner, field = _field(node)
    return (spelling(owner), field) if owner else (getattr(node, "id", ""), "")


def _field(node: ir.Node) -> tuple[ir.Expr | None, str]:
    match node:
        case ir.Attribute(value=owner, name=field):
            return owner, field
        case ir.Index(value=owner, key=key):
            return owner, text_of(key) or ""
        case ir.Call() if called_name(node) == "get":
            return receiver_of(node), key_read(node) or ""
    return None, ""


def _is_an_addresss_path(code: Code, name: ir.Expr) -> bool:
    owner, field = _field(name)
    parsed = code.written(owner)[1] if owner and field == "path" else None
    if not isinstance(parsed, ir.Call) or called_name(parsed) not in ("urlparse", "urlsplit") or not parsed.args:
        return False
    return code.constant(parsed.args[0]) is None and not last_name(parsed.args[0]).isupper()


def _changes_files(code: Code, call: ir.Call) -> bool:
    return _creates(call) or called_name(call) in _CHANGES or code.library(call.callee) == "os.remove"


def _creates(call: ir.Call) -> bool:
    name = called_name(call)
    if name == "open":
        return any(_A_WRITING_MODE.fullmatch(text_of(each) or "") for each in arguments_of(call))
    return bool(_WRITES.search(name) or (_SAVES.fullmatch(name) and len(call.args) > 1))


def _stores(code: Code, sink: ir.Call, name: ir.Expr, entry: Binding) -> bool:
    """Whether the call makes a file, and what goes into it is another part of the entry that the name is from."""
    if not _creates(sink):
        return False
    on_the_file = (holder for holder, _ in code.index.onward(sink, lambda *_: False) if isinstance(holder, ir.Call))
    writes = [sink] if called_name(sink) != "open" else list(on_the_file)
    contents = (node for call in writes for each in arguments_of(call) for node in _contents(code, each, sink))
    return any(_is_another_part(code, node, name, entry) for node in contents)


def _contents(code: Code, given: ir.Expr, sink: ir.Call) -> list[ir.Node]:
    nodes = code.index.backward(given)
    is_the_file = any(node is sink for node in nodes)
    is_rendered = any(isinstance(n, ir.Call) and _RENDERS.search(called_name(n)) for n in nodes)
    return [] if is_the_file or is_rendered else nodes


def _entry(code: Code, name: ir.Expr) -> Binding | None:
    """The record that a name is a field of, or the pair of a loop that it is the first of."""
    owner, field = _field(name)
    holder = owner if owner and _A_NAME.search(field) else name
    bindings = code.index.reaching(holder) if isinstance(holder, ir.Name) and holder.id not in ("self", "cls") else ()
    if len(bindings) != 1:
        return None
    made = code.index.backward(bindings[0].value)
    if any(isinstance(each, ir.Call) and _LISTS_A_FOLDER.search(called_name(each)) for each in made):
        return None
    bound = bindings[0]
    if isinstance(bound.node, ir.Loop):
        is_a_part = holder is not name or isinstance(bound.node.target, ir.Items)
        return bound if is_a_part and _is_given(code, bound.node.over) else None
    return (
        bound if (holder is not name and bound.name != "kwargs") or _is_handed_over_by_a_library(code, bound) else None
    )


def _is_given(code: Code, entries: ir.Expr) -> bool:
    """And not listed by the code itself."""
    is_a_mapping = isinstance(entries, ir.Call) and called_name(entries) == "items"
    listed = (receiver_of(entries) if isinstance(entries, ir.Call) and is_a_mapping else None) or entries
    bindings = code.index.reaching(listed) if isinstance(listed, ir.Name) else ()
    values = [code.written(listed)[1], *(each.value for each in bindings)]
    is_written_out = (
        isinstance(v, ir.Items | ir.Entries | ir.Comprehension) or last_name(v) in _COLLECTS for v in values
    )
    return not last_name(listed).isupper() and not any(is_written_out)


def _is_handed_over_by_a_library(code: Code, bound: Binding) -> bool:
    """As a parameter of a public method, in a class that extends one of a library's."""
    owner = code.parent
    is_a_name = isinstance(bound.node, ir.Parameter) and _A_NAME.search(bound.name)
    is_an_override = owner is not None and any(
        not b.startswith(("abc.", "typing.")) and "." in b for b in owner.library_bases
    )
    return bool(is_a_name and is_an_override and not code.name.startswith("_"))


def _is_another_part(code: Code, node: ir.Node, name: ir.Expr, entry: Binding) -> bool:
    if not isinstance(node, ir.Name) or node.id in ("self", "cls"):
        return False
    bindings = code.index.reaching(node)
    if isinstance(name, ir.Name):
        is_a_stream = isinstance(entry.node, ir.Parameter) and _A_STREAM.search(node.id)
        return any(b is not entry and (b.node is entry.node or (is_a_stream and b.value is None)) for b in bindings)
    holder = code.index.parent(node)
    part = code.index.parent(holder) if isinstance(holder, ir.Attribute) and holder.name == "get" else holder
    return entry in bindings and part is not None and not _A_NAME.search(_field(part)[1])
