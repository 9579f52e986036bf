"""Which arguments of a program can be taken for options, and so run code or write files with no shell at all."""

import re

from msgspec.structs import replace

from scanner.dataflow.taint import NORMALISED, OPERANDS, Taint, distinct
from scanner.dataflow.values import HOLE, UNKNOWN, Value, sequence

# Each has an option that runs a command or names a file to write.
_HAS_HARMFUL_OPTIONS = re.compile(
    r"(?:.*[/\\])?(?:git|hg|svn|curl|wget|aria2c|ssh|scp|sftp|rsync|tar|zip|find|sed|awk|nmap|tcpdump|sendmail|psql"
    r"|pg_dump|mysql|mysqldump|youtube-dl|yt-dlp|pandoc|rg)(?:\.exe)?"
)
# The subcommands of git that have no such option.
_HARMLESS = frozenset({
    "add", "branch", "cat-file", "check-ref-format", "checkout", "commit", "describe", "ls-files", "ls-tree", "merge",
    "merge-base", "mv", "reset", "restore", "rev-parse", "rm", "show-ref", "status", "switch", "symbolic-ref", "tag",
})  # fmt: skip
# A program that is not named gives itself away by these. Mercurial takes `--config`, which runs commands, after any.
_OF_VERSION_CONTROL = frozenset({"clone", "fetch", "pull", "push", "ls-remote", "checkout"})
# With one of these, `--upload-pack` or `--receive-pack` runs any command.
NAMES_A_REMOTE = re.compile(r"""["'](?:clone|fetch|pull|push|ls-remote)["']""")
_REVISIONS = tuple(HOLE + mark for mark in ("..", "^", "~"))  # built, and still they start with the data
_TAKES_A_VALUE = re.compile(
    r"-[a-eg-kmopuw-zA-Z]|-i?name|--(?:message|branch|depth|url|data[\w-]*|header|user|host|port|output|author|format)"
)


def has_harmful_options(program: str) -> bool:
    return bool(_HAS_HARMFUL_OPTIONS.fullmatch(program))


def operands_of_command(command: Value) -> Value:
    """Of a list that starts with its program."""
    program, *given = command.items or (UNKNOWN,)
    name = program.text or program.start
    if given and given[0].text in _OF_VERSION_CONTROL and (not name or name.endswith("hg")):
        return operands(sequence(given[1:], rest=command.taints))
    return operands(sequence(given, rest=command.taints)) if has_harmful_options(name) else UNKNOWN


def operands(arguments: Value) -> Value:
    """The data in a list of arguments that stands where an option may. Of a parameter, its argument will tell."""
    found: list[Taint] = []
    previous = ""
    for item in arguments.items or ():
        if item.text in ("--", "--end-of-options") or item.text in _HARMLESS:
            break
        if not _TAKES_A_VALUE.fullmatch(previous):
            is_a_revision = item.start.startswith(_REVISIONS)
            found += (replace(taint, built_at=None) if is_a_revision else taint for taint in item.all_taints())
        previous = item.text or ""
    else:
        found += (t.member(OPERANDS) if t.exact and t.origin == "parameter" else t for t in arguments.taints)
    return Value(distinct(t for t in found if NORMALISED not in t.facts))
