"""Code that is broken, or made to be costly, is judged as far as it goes."""

import pytest

from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.pipeline import ScanOptions, scan
from scanner.sources.snapshot import SourceFile

FLAW = 'app.get("/", (req, res) => eval(req.query.a));\n'
SCHEMAS = "".join(f"const s{n + 1} = z.object({{ a: s{n}, b: s{n}, c: s{n} }});\n" for n in range(40))
SPREADS = "".join(f"const o{n + 1} = {{ ...o{n}, ...o{n} }};\n" for n in range(60))
FILES = {
    "missing-name.js": FLAW + "function f() { return a + ; }",
    "schemas.js": FLAW + 'const { z } = require("zod");\n' + SCHEMAS + "function f(x) { s40.parse(x); }",
    "spreads.js": FLAW + SPREADS + "const own = { ...own };\nfunction f() { o60.run(); own.run(); }",
    "loopback.js": FLAW + "function f(hostname) {\n" + 'if (hostname == "127.0.0.1") throw e;\n' * 1000 + "}",
    "choices.js": FLAW + "function f(a, k, j, v) { j ? (a[k][j] = v) : f(a[k], k, j, v); }",
    "unclosed.vue": "<script>eval(location.hash)</script>\n" + '<p v-html="é">{@html ' * 500 + '<p v-html="',
}


@pytest.mark.parametrize("name", FILES)
def test_the_flaw_beside_it_is_found(name):
    rules = load_rules()
    snapshot = snapshot_of([SourceFile(name, FILES[name].encode())])
    result = scan(snapshot, BuiltinJudge(rules), rules, ScanOptions(jobs=1))
    assert [(finding.line, finding.cwe) for finding in result.raw] == [(1, 95)]
    assert result.complete
