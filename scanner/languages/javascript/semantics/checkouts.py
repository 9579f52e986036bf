"""Names that a published tool finds where it is run. Whoever made that folder or repository chose them."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.taint import INDIRECT, TEXT, Taint
from scanner.dataflow.values import UNKNOWN, Value
from scanner.languages.javascript.semantics.exports import is_shipped
from scanner.model import ir
from scanner.model.findings import Step
from scanner.program.syntax import words_in

_LISTS_FILES = re.compile(r"readdir(?:Sync)?|glob(?:by)?(?:Sync|Stream|Iterate)?|fg|klawSync|watch")
_RUNS = re.compile(r"(?i)\w*(?:exec|spawn)\w{0,40}|run\w*|sh")
# Git allows `$(`, backticks and semicolons in the names of branches and tags.
_PRINTS_NAMES = re.compile(
    r"git (?:.* )?(?:--abbrev-ref|symbolic-ref|branch|describe|tag (?:-l|--\w+)|for-each-ref|--name-only|ls-files)\b"
)
_OWN_FOLDER = frozenset({"dirname", "tmp", "temp", "cache", "proc", "sys", "dev"})


def with_found_names(frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
    if _LISTS_FILES.fullmatch(name) and _OWN_FOLDER.isdisjoint(words_in(node.args)):
        named = "a file"
    elif _RUNS.fullmatch(name) and _PRINTS_NAMES.match(_command_line(arguments)):
        named = "a branch, a tag or a file"
    else:
        return result
    if not is_shipped(frame.program, frame.unit_id.path):
        return result
    step = Step(arguments.site, f"reads the name of {named}", "source")
    facts = frame.rules.all_kinds - {"command"} | {TEXT, INDIRECT}
    return result.holding(Value((Taint("argument", f"names:{node.row}", facts=facts, steps=(step,)),)))


def _command_line(arguments: Arguments) -> str:
    words = (arguments.at(0) or UNKNOWN, *((arguments.at(1) or UNKNOWN).items or ()))
    return " ".join(word.text or word.start for word in words)
