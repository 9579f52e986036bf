"""Scanning small programs for flows, and reading the marks that fixtures carry."""

import re
from textwrap import dedent

from scanner.judges.builtin import BuiltinJudge
from scanner.languages import LANGUAGES
from scanner.program.symbols import Program
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.pipeline import ScanOptions, scan
from scanner.sources.snapshot import SourceFile

MARK = re.compile(r"(?:#|//) (flaw|ok): (\d+(?:, \d+)*)")


def source_files(files):
    return [SourceFile(path, dedent(text).lstrip("\n").encode()) for path, text in files.items()]


def program_of(files, rules=None):
    return Program(map(LANGUAGES.lower, source_files(files)), rules or load_rules())


def flows_in(snapshot, rules=None, pipeline="graph", local=False):
    """The findings that are flows from a source to a sink. `snapshot` may be a dict of texts by path."""
    if isinstance(snapshot, dict):
        snapshot = snapshot_of(source_files(snapshot))
    rules = rules or load_rules()
    result = scan(snapshot, BuiltinJudge(rules, local=local), rules, ScanOptions(pipeline=pipeline))
    return [finding for finding in result.findings if finding.rule.startswith("flow/")]


def marked(snapshot, word):
    """Each (path, line, cwe) that a comment marks with `word`: "flaw" or "ok"."""
    return {
        (file.path, number, int(cwe))
        for file in snapshot.files
        for number, line in enumerate(file.data.decode().split("\n"), 1)
        if (mark := MARK.search(line)) and mark[1] == word
        for cwe in mark[2].split(", ")
    }
