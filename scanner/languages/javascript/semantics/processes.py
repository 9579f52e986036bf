"""Programs that are run with a list of arguments, which a shell or the program itself may still read as more."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.command_lines import has_harmful_options
from scanner.dataflow.frame import Frame
from scanner.dataflow.summary import Danger
from scanner.dataflow.text import concatenated
from scanner.dataflow.values import UNKNOWN, Value, constant, made_from, sequence, taints_of
from scanner.languages.javascript.frameworks.schemas import entries_of
from scanner.languages.javascript.semantics.writes import origins_of
from scanner.model import ir
from scanner.program.code import code_of
from scanner.program.outline import spelling
from scanner.program.syntax import strings_in

_NAMED_AS_GIT = re.compile(r"(?i)\bgit_?(?:bin(?:ary)?|path|cmd|command|exe\w*)?$")
# These put all that follows together, and read it as one line.
_JOINS_ITS_ARGUMENTS = re.compile(r"(?i)(?:.*[/\\])?(?:cmd|powershell)(?:\.exe)?")
_SHELLS = frozenset({"sh", "bash", "/bin/sh", "/bin/bash", "cmd.exe", "powershell", "powershell.exe", "osascript"})
_ALSO_WORDS = frozenset({"find", "zip"})
_SCRIPT_FIX = "Run the program itself, not a shell, with an array of arguments."
_SHELL_FIX = "Remove the `shell` option, so that each argument reaches the program as it is."


def names_a_program(arguments: Arguments) -> bool:
    """`run("git", [...])` runs it, whatever wraps or injects the function."""
    program = (arguments.at(0) or UNKNOWN).text or ""
    is_known = has_harmful_options(program) or program in _SHELLS
    return is_known and program not in _ALSO_WORDS and bool((arguments.at(1) or UNKNOWN).items)


def spawn(frame: Frame, node: ir.Call, arguments: Arguments) -> None:
    """What follows `sh -c` or `node -e` is a script, and what `git` or `curl` is given may be an option."""
    program, given, name = arguments.at(0) or UNKNOWN, arguments.at(1) or UNKNOWN, spelling(node.callee)
    shell = ((arguments.at(2) or UNKNOWN).fields or {}).get("shell")
    if shell is None and len(node.args) > 2 and given.all_taints():  # the options may be a constant of the module
        _, written = entries_of(code_of(frame.program, frame.unit_id), node.args[2]).get("shell", (None, None))
        shell = constant(written.value) if isinstance(written, ir.Const) else None
    has_a_shell = shell is not None and shell.truth is not False and not shell.taints
    names_a_script = any((item.text or "").lower() == "-file" for item in given.items or ())
    if has_a_shell or (_JOINS_ITS_ARGUMENTS.fullmatch(program.text or "") and not names_a_script):
        words = made_from(given)
        line = concatenated([constant(f"{program.text} "), words], arguments.site) if program.text else words
        frame.reach(arguments.site, Danger("command", name, fix=_SHELL_FIX if shell else _SCRIPT_FIX), line.taints)
        return
    if not program.text and node.args and given.all_taints():  # it is a setting, or differs between systems
        choices = strings_in(*origins_of(frame.unit, node.args[0]))
        if "git" in choices or _NAMED_AS_GIT.search(spelling(node.args[0])):
            program = Value(start="git")
        elif not _SHELLS.isdisjoint(choices) and given.items:
            frame.reach(arguments.site, Danger("command", name, fix=_SCRIPT_FIX), given.items[-1].all_taints())
    if not program.text and not program.start and not given.items:
        return
    command = Arguments(frame.rules, arguments.site)
    command.positional = [sequence((program, *(given.items or ())), whole=given.whole, rest=given.taints)]
    if program.text and given.items:
        frame.reach(arguments.site, Danger("command", name, fix=_SCRIPT_FIX), taints_of(command.select("0.*program")))
    for options in command.select("0.*options"):
        frame.reach(arguments.site, Danger("option", name), options.taints)
