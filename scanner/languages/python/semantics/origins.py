"""Data that someone else wrote, though no request is in sight."""

import re

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.declared_types import declared_field, is_harmless_type
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import call_by_rule
from scanner.dataflow.members import source_value
from scanner.dataflow.semantics import Method
from scanner.dataflow.summaries import flow_of
from scanner.dataflow.taint import INDIRECT, Taint
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import Value, record
from scanner.languages.python.semantics.exports import is_published
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site, UnitId
from scanner.program.code import code_of
from scanner.program.outline import outline_of, spelling
from scanner.program.symbols import Program
from scanner.program.syntax import argument, called_name, last_name, receiver_of
from scanner.program.targets import Instance
from scanner.rules.schema import Source

_TAR = re.compile(r"(?<![a-z])tar(?:file|ball)?(?![a-z])")
_BUILDS_PLAIN_DATA = re.compile(r"(?:Safe|Base|RoundTrip)(?:Loader|Constructor)$")
_READ = "outside.read"  # a hidden parameter: whatever a function reads
_OUTSIDE = Source(names=("outside",), label="outside the package", origin="stored")
_A_COLUMN = Source(names=("column",), label="a stored record", origin="stored")
_RUN = frozenset({"command", "code", "template", "deserialization"})
_COLUMNS = ("TextField", "CharField", "BinaryField", "JSONField", "Column", "mapped_column")
_A_SOCKET = Source(names=("socket",), label="a socket", origin="stored")
_READS_YAML = re.compile(r"(?:ruamel\.)?yaml\.(?:YAML\(\)\.)?(?:unsafe_|full_)?load(?:_all)?")
_A_LANGUAGE_MODEL = re.compile(r"(?i)(?:^|_)(?:llm|chain|chat_model|gpt)(?:_client)?$")
# Code that is given few names is not trusted, and any object leads it back to all of them.
_CONFINES = re.compile(r"""__builtins__["']\]? ?[:=] (?!_*builtins)|(?i:(?:safe|allowed)_(?:globals|builtins))""")
_ITS_OWN_FILE = re.compile(r"__file__|resource_(?:string|stream|filename)|resources\.|pkgutil\.")
_WAS_SENT = re.compile(
    r"(?i)b64decode|\.(?:content|body|payload)\b|cookie|redis|memcache|recv|sock|zmq|request|response|\bmsg|message"
    r"|urlopen|download|cached_path"
)
_TESTS_MEMBERS = re.compile(
    r"(?m)^\s*(?:if|assert) .*(?:within|is_?safe|relative_to|startswith|commonp|isabs|\.\.['\"])"
)


def _mark_loaded(frame: Frame, node: ir.Call, library: str, arguments: Arguments) -> None:
    """A package cannot know who writes what it reads. That counts where a parser with no powers would do as well."""
    data = arguments.positional[0]
    if data.is_constant or data.start or data.from_request:
        return
    if library in ("eval", "exec") and any(map(_CONFINES.search, frame.unit.text)):
        kind, is_needless = "code", True
    elif library == "eval":
        kind, is_needless = "code", node is not frame.discarded and "globals" not in frame.unit.text[node.row]
    elif library.startswith("lxml."):
        kind, is_needless = "xml", any(arguments.has(f"{each}.resolve_entities", (True,)) for each in ("1", "parser"))
    elif library == "exec":
        return
    else:
        kind, is_needless = "deserialization", bool(_READS_YAML.fullmatch(library)) or _may_have_been_sent(frame, node)
    is_vetted = any(not taint.facts.isdisjoint((kind, *unproven(kind, "*"))) for taint in data.taints)
    if is_needless and not is_vetted and not any(map(_ITS_OWN_FILE.search, frame.unit.text)):
        arguments.positional[0] = data.holding(Value((Taint("parameter", _READ),)))


def _may_have_been_sent(frame: Frame, load: ir.Call) -> bool:
    """Whether the function deals with a peer, a download or a shared store, and does more than copy an object."""
    is_a_copy = ".dumps(" in frame.unit.text[load.row]
    return not is_a_copy and any(map(_WAS_SENT.search, (frame.unit.symbol, *frame.unit.text[: load.row + 1])))


def reads_yaml(program: Program, unit_id: UnitId) -> bool:
    """That counts outside a function too, where an `eval` most often reads the package's own version."""
    return any(map(_READS_YAML.fullmatch, program.links(unit_id).libraries))


def outside_values(program: Program, unit_id: UnitId) -> dict[str, Value]:
    """What the hidden parameter holds in a published package, and what an object's declared fields do."""
    hits = [hit for hit in flow_of(program, unit_id).summary.hits if hit.taint.root in (_READ, "self")]
    if not hits:
        return {}
    rules = program.rules_for(unit_id.path)
    sites = {hit.taint.root: hit.site for hit in hits if hit.site.unit_id == unit_id and hit.taint.root != "self"}
    values = {root: source_value(rules, _OUTSIDE, root, site) for root, site in sites.items()}
    values = values if is_published(program, unit_id.path) else {}
    run = (hit for hit in hits if hit.taint.root == "self" and hit.danger.kind in _RUN and not hit.danger.severity)
    names = sorted({name for hit in run for name in hit.taint.path[:1]})
    fields = {name: value for name in names if (value := _filled_in(program, unit_id, name))}
    return values | {"self": record(fields)} if fields else values


def _filled_in(program: Program, method: UnitId, name: str) -> Value | None:
    """A model's column, or a field that a published class's users give it, as a dataclass's is."""
    owner = program.unit(method).parent
    field = declared_field(program, Instance(UnitId(method.path, owner)), name) if owner else None
    if field is None:
        return None
    rules, unit = program.rules_for(method.path), program.unit(field.unit_id)
    value, annotation = outline_of(unit).origins[name][0]
    if isinstance(value, ir.Call) and called_name(value).endswith(_COLUMNS):
        (stored,) = source_value(rules, _A_COLUMN, "self", Site(*field.unit_id, value.row)).taints
        return Value((stored.member(name).knowing(rules.all_kinds - _RUN),))
    if value or not annotation or is_harmless_type(program, field.unit_id, annotation):
        return None
    note = f"`{name}` comes from a caller of the public `{unit.symbol}`"
    step = Step(Site(*field.unit_id, annotation.row), note, "source")
    given = Taint("argument", f"argument {name}", facts=rules.all_kinds - _RUN, steps=(step,))
    return Value((given,)) if is_published(program, method.path) else None


def _mark_received(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> None:
    arguments.receiver = source_value(frame.rules, _A_SOCKET, "socket", arguments.site)


def _as_an_archive(frame: Frame, archive: Value, site: Site) -> Value:
    """Someone else made it, wherever it came from. A test of its members cannot be proved to catch every link."""
    if not archive.from_request:
        step = Step(site, "reads an archive", "source")
        archive = replace(archive, taints=(Taint("request", "archive", facts=frozenset({INDIRECT}), steps=(step,)),))
    is_tested = _TESTS_MEMBERS.search("\n".join(frame.unit.text))
    return archive.mapped(lambda taint: taint.knowing(unproven("archive"))) if is_tested else archive


def suggested_name(frame: Frame, site: Site) -> Value:
    """The name that a server gives a download, or a sender an attachment."""
    step = Step(site, "reads the file name that its sender suggests", "source")
    facts = frame.rules.all_kinds - {"path", "command"} | {INDIRECT}
    return Value((Taint("request", "Content-Disposition", facts=facts, steps=(step,)),))


def is_disposition(owner: Value, key: Value) -> bool:
    return (key.text or "").lower() == "content-disposition" and not owner.from_request


def _extract(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """`zipfile` keeps members inside the folder, so an archive of no known type needs a sign that it is a tar."""
    rule = f"tarfile.open().{called_name(node)}"
    written = f"{frame.program.library_name(frame.unit_id, node.callee)} {spelling(node.callee)}".lower()
    is_a_tar = any(".getmembers()" in row or (rule.endswith("all") and _TAR.search(row)) for row in frame.unit.text)
    is_a_tar = is_a_tar and not any(other in written for other in ("zip", "rar", "7z"))
    if arguments.receiver and (function.library == rule or is_a_tar):
        arguments.receiver = _as_an_archive(frame, arguments.receiver, arguments.site)
        return call_by_rule(frame, node, rule, function, arguments)
    return None


def load(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    if not arguments.positional or function.library not in frame.rules.sinks:
        return None
    loader = "yaml" in function.library and frame.program.definition(frame.unit_id, argument(node, 1, "Loader"))
    if loader and any(map(_BUILDS_PLAIN_DATA.search, code_of(frame.program, loader).library_bases)):
        return call_by_rule(frame, node, "yaml.safe_load", function, arguments)
    _mark_loaded(frame, node, function.library, arguments)
    return None


def _ask_a_model(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """Frameworks hand a model around, and it goes by few names."""
    is_a_model = _A_LANGUAGE_MODEL.search(last_name(receiver_of(node)))
    return call_by_rule(frame, node, "litellm.completion", function, arguments) if is_a_model else None


def _get_filename(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    is_of_a_mail = any(word in row for row in frame.unit.text for word in ("get_payload", ".walk()", "attachments()"))
    return suggested_name(frame, arguments.site) if is_of_a_mail else None


ORIGIN_CALLS: dict[str, Method] = {
    "extract extractall": _extract,
    "exec load loads load_all unsafe_load unsafe_load_all full_load fromstring parse XML": load,
    "invoke ainvoke predict apredict complete acomplete chat achat generate agenerate": _ask_a_model,
    "get_filename": _get_filename,
    "recv_pyobj": _mark_received,
}
