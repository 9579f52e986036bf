"""Which arguments of a program can be taken for options, and so run code or write files with no shell at all."""

import re

from scanner.dataflow.taint import NORMALISED, OPERANDS, Taint, distinct
from scanner.dataflow.values import Value

# Each has an option that runs a command or names a file to write.
HAS_HARMFUL_OPTIONS = re.compile(
    r"(?:.*[/\\])?(?:git|hg|svn|curl|wget|aria2c|ssh|scp|sftp|rsync|tar|zip|find|sed|awk|nmap|tcpdump|sendmail|psql"
    r"|pg_dump|mysql|mysqldump|youtube-dl|yt-dlp|pandoc|rg)(?:\.exe)?"
)
# The subcommands of git that have no such option.
_HARMLESS = frozenset({
    "add", "branch", "cat-file", "check-ref-format", "checkout", "commit", "describe", "ls-files", "ls-tree", "merge",
    "merge-base", "mv", "reset", "restore", "rev-parse", "rm", "show-ref", "status", "switch", "symbolic-ref", "tag",
})  # fmt: skip
_TAKES_A_VALUE = re.compile(
    r"-[a-eg-kmopuw-zA-Z]|-i?name|--(?:message|branch|depth|url|data[\w-]*|header|user|host|port|output|author|format)"
)


def operands(arguments: Value) -> Value:
    """The data in a list of arguments that stands where an option may. Of a parameter, its argument will tell."""
    found: list[Taint] = []
    previous = ""
    for item in arguments.items or ():
        if item.text in ("--", "--end-of-options") or item.text in _HARMLESS:
            break
        if not _TAKES_A_VALUE.fullmatch(previous):
            found += item.all_taints()
        previous = item.text or ""
    else:
        found += (t.member(OPERANDS) if t.exact and t.origin == "parameter" else t for t in arguments.taints)
    return Value(distinct(t for t in found if NORMALISED not in t.facts))
