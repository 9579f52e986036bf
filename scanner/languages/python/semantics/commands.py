"""Command lines that are run through a helper, or cut and joined as text."""

import re
from itertools import takewhile

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.command_lines import has_harmful_options, operands
from scanner.dataflow.frame import Frame
from scanner.dataflow.semantics import Method
from scanner.dataflow.string_methods import joined_by
from scanner.dataflow.summary import Danger
from scanner.dataflow.values import HOLE, UNKNOWN, Value, constant, made_from, sequence
from scanner.model import ir
from scanner.program.code import code_of
from scanner.program.syntax import called_name, original_spelling, receiver_of

_COPIES_A_REPOSITORY = ("clone", "ls-remote")
_STARTS = (
    "subprocess.run",
    "subprocess.check_output",
    "subprocess.Popen",
    "create_subprocess_exec",
    "create_subprocess_shell",
)
_READS_ITS_INPUT = {
    "command": re.compile(
        r"(?:\S*/)?(?:(?:ba|z|da)?sh(?: -[seux]+)*|cmd(?:\.exe)?|(?:powershell|pwsh)(?:\.exe)?(?: -No\w+)*"
        r"(?: -Command -)?|osascript(?: -)?|gnuplot(?: --?p\w*)?|at .+|batch|crontab -)"
    ),
    "code": re.compile(
        r"(?:\S*/)?(?:(?:python[\d.]*|sys\.executable|node|perl|ruby|php|lua)(?: -[a-zA-Z]?)?|R(?: --\S+)+)"
    ),
    "sql": re.compile(r"(?:\S*/)?(?:psql|mysql|mariadb|sqlite3|sqlplus)(?: .*)?"),
}
_COMMAND_LINES = re.compile(r"\s*[a-z]+ [^\n]*\n")
_PIPE_FIX = "Keep what the program reads constant, and pass values as its arguments or in its environment."
_SHELL_FIX = "Pass a list of arguments and no shell. If a shell is needed, pass each value through `shlex.quote`."


def note_wrapped_command(frame: Frame, node: ir.Call, arguments: Arguments) -> None:
    """For any call. Its arguments may give away what it wraps, where its own code does not show that."""
    first, named = arguments.positional[0], arguments.named
    if named and (named.get("shell") or named.get("use_unsafe_shell") or UNKNOWN).truth:
        danger = Danger("command", original_spelling(node.callee), built=True, fix=_SHELL_FIX)
        frame.reach(arguments.site, danger, [taint for taint in first.taints if taint.built_at])
    is_a_copy = (first.items or (first,))[0].text in _COPIES_A_REPOSITORY
    if is_a_copy and not any(hit.danger.kind == "option" for hit in frame.hits.values()):
        words = first if first.items else arguments.as_sequence()
        frame.reach(arguments.site, Danger("option", original_spelling(node.callee)), operands(words).taints)


def _split(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """A blank in a command line's data starts another argument."""
    is_lexed = function.library == "shlex.split"
    whole = arguments.at(0) if is_lexed else arguments.receiver
    if whole and not (whole.is_constant or whole.all_taints() or made_from(*arguments.all()).taints):
        return sequence([UNKNOWN], whole=False)  # it has a first word, so what is appended is never the program
    line = whole if is_lexed or not arguments.all() else None
    if line is None or not line.taints or not has_harmful_options(line.start.partition(" ")[0]):
        return None
    words = takewhile(lambda word: HOLE not in word, line.start.split())
    return sequence(map(constant, words), whole=False, rest=tuple(replace(t, built_at=None) for t in line.taints))


def _join_for_windows(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """It quotes blanks, and nothing that a shell reads."""
    return joined_by(constant(" "), arguments.at(0) or UNKNOWN, arguments)


def _pipe(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> None:
    """An interpreter with no script runs its input. So does a program that is sent lines of commands made for it."""
    is_started_here = called_name(node) in ("run", "check_output")
    text = arguments.named.get("input") or (None if is_started_here else arguments.at(0))
    process = node if is_started_here else receiver_of(node)
    if called_name(node) == "write":
        process = process.value if isinstance(process, ir.Attribute) and process.name == "stdin" else None
    if text is None or not text.taints or process is None:
        return
    code = code_of(frame.program, frame.unit_id)
    start = code.written(process)[1]
    if not isinstance(start, ir.Call) or not start.args or not code.library(start.callee).endswith(_STARTS):
        return
    words = start.args[0].items if isinstance(start.args[0], ir.Items) else start.args
    values = [frame.seen.get(id(word), UNKNOWN) for word in words]
    name = " ".join(value.text or code.library(word) or "?" for value, word in zip(values, words, strict=True))
    if kind := next((kind for kind, reader in _READS_ITS_INPUT.items() if reader.fullmatch(name)), None):
        frame.reach(arguments.site, Danger(kind, "the program's input", fix=_PIPE_FIX), text.taints)
    elif len(words) == 1 and not values[0].is_constant and _COMMAND_LINES.match(text.start):
        frame.reach(arguments.site, Danger("command", "the program's input", built=True, fix=_PIPE_FIX), text.taints)


COMMAND_CALLS: dict[str, Method] = {
    "split": _split,
    "list2cmdline": _join_for_windows,
    "run check_output communicate write": _pipe,
}
