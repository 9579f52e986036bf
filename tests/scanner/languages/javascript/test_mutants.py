import pytest

from scanner.judges.builtin import BuiltinJudge
from scanner.languages.javascript.edits import EDITS
from scanner.program.edits import Original
from scanner.scan.inputs import load_rules
from scanner.scan.pipeline import ScanOptions, scan
from scanner.sources.snapshot import Snapshot, SourceFile

FLAWED = """\
const fs = require("fs");
const path = require("path");
const FOLDER = "notes";

function show(req, res) {
  const name = req.query.name;
  const encoding = "utf8";
  fs.readFile(path.join(FOLDER, name), { encoding }, (error, text) => res.json(text));
}
"""
SAFE = FLAWED.replace("req.query.name", "path.basename(req.query.name)")
PLAIN = FLAWED.replace("readFile", "unlinkSync").replace(", { encoding }, (error, text) => res.json(text)", "")


def mutant(source, kind, cwe=22):
    mutated = EDITS.mutate(Original("app.js", source, "show", 8, "injection", (cwe,)), kind)
    return mutated and mutated.files


@pytest.mark.parametrize(
    ("source", "kind", "written", "is_flawed"),
    [
        (FLAWED, "rename", "path.join(FOLDER, value1), { encoding }", True),
        (FLAWED, "reorder", '"utf8";\n  const name', True),
        (FLAWED, "extract", "  step1(name, encoding, res);", True),
        (FLAWED, "move", 'const { step1 } = require("./app-steps.js");', True),
        (SAFE, "move", "  step1(FOLDER, name, encoding, res);", False),
        (PLAIN, "protect", "String(Number(req.query.name))", False),
        (SAFE, "unprotect", "name = req.query.name;", True),
    ],
)
def test_a_mutant_keeps_or_flips_its_label(source, kind, written, is_flawed):
    files, rules = mutant(source, kind), load_rules()
    assert written in files["app.js"]
    snapshot = Snapshot(tuple(SourceFile(path, text.encode()) for path, text in sorted(files.items())), ())
    result = scan(snapshot, BuiltinJudge(rules), rules, ScanOptions(jobs=1))
    assert not result.partly_parsed
    assert [finding.cwe for finding in result.findings] == [22] * is_flawed


@pytest.mark.parametrize(
    ("source", "kind", "cwe"),
    [
        (FLAWED, "rename", 798),
        (FLAWED, "unprotect", 22),
        (PLAIN.replace("FOLDER, name", "req.url, name"), "protect", 22),
        (SAFE.replace("  const encoding", "  if (!known(name)) return;\n  const encoding"), "unprotect", 22),
        (FLAWED.replace("fs.readFile", "this.read"), "extract", 22),
    ],
)
def test_no_mutant_is_made_where_its_label_would_be_a_guess(source, kind, cwe):
    assert mutant(source, kind, cwe) is None
