"""Command lines whose shell depends on the system that the code runs on."""

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.semantics import Method
from scanner.dataflow.values import HOLE, Value, constant, made_from, sequence
from scanner.model import ir


def _through_either_shell(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> None:
    """`cmd /c` on one branch and `sh -c` on the other leave only that the first two words are each one of several."""
    given = arguments.positional
    words = (given[0].items or tuple(given)) if given else ()
    if len(words) > 2 and all(word.start == HOLE and not word.taints for word in words[:2]):
        line = sequence((constant("sh"), constant("-c"), made_from(*words[2:], Value(given[0].taints))))
        arguments.positional = [line, *given[1:]] if given[0].items else [line]


PROCESS_FUNCTIONS: dict[str, Method] = {"Runtime().exec ProcessBuilder ProcessBuilder().command": _through_either_shell}
