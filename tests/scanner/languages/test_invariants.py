"""What holds for every language: edits stay local, damage is survived, and size never becomes depth."""

import random

import msgspec
import pytest

from scanner.model import ir
from scanner.model.limits import MAX_DEPTH
from scanner.model.results import Skip
from tests.support.lowering import depth_of, lowered

# Each with its comment marker, and a neighbour that can be added at the end.
SAMPLES = {
    "a.py": (
        "#",
        "def added():\n    pass",
        "from a import (b,\n  c)\n@d(1)\nclass E(F):\n    g: int = 1\n    def h(self, i=2, *j):\n        try:\n"
        "            for k in [l for l in i if l]:\n                yield f'{k}' % {1: 2}[3:4]\n"
        "        except M as n:\n            raise\n        with o as p:\n            match p:\n"
        "                case Q(r=s) | 1:\n                    return lambda t: t if u else v",
    ),
    "a.tsx": (
        "//",
        "function added() {}",
        "import a, { b } from 'c';\n@D()\nexport class E extends F<G> {\n  h = (i: J | K) => <L m={i} {...n}>o</L>;\n"
        "  @P()\n  q({ r }, ...s) {\n    switch (r) {\n      case 1:\n        try { t(`${u}`) } catch (v) {}\n    }\n"
        "    for (const w of s) x.y = <z />;\n  }\n}\napp.get('/a', (req, res) => {\n  res.send(require('b'));\n});",
    ),
    "A.java": (
        "//",
        "class Added {}",
        'import a.B;\n@C(d = "e")\nclass F extends G {\n  int h = 1;\n  F(@I int j, K... l) {\n'
        "    try (var m = n()) {\n      for (O p : l) q.r(s -> s[0]);\n    } catch (T u) {}\n"
        "    switch (j) {\n      case 1 -> v();\n    }\n  }\n}",
    ),
    "a.go": (
        "//",
        "func added() {}",
        'package a\nimport "b/c"\ntype D struct {\n  E\n  f *g.H\n}\nfunc (d *D) I(j, k int) (L, error) {\n'
        "  m, n := o(&P{Q: 1})\n  for r := range m {\n    switch r {\n    case 1:\n      defer s(n...)\n    }\n  }\n}",
    ),
    "a.php": (
        "//",
        "function added() {}",
        "<?php\nuse A\\{B, C as D};\n#[E('f')]\nclass G extends H {\n  private ?I $j = null;\n"
        '  function k(private L $m) {\n    foreach ($m as $n => $o) {\n      echo "p $o" . Q::r(s: [1 => $n[0]]);\n'
        "    }\n  }\n}\nRoute::get('/t', fn () => $u ?: 1);",
    ),
}
PAGES = {
    "a.html": "<form method=post>{% for a in b|c(1) %}<a href={{ a[0]|safe }}>{% if d %}{% else %}{% endfor %}"
    "<script>e.innerHTML = '{{ {f: 1} }}'</script>{% macro g(h=1) %}{% include 'i' with j=k %}",
    "a.ejs": "<% a.forEach(b => { %>\n<%- include('c') %><%= b %>\n<% }) %>",
    "a.hbs": "{{#each a as |b|}}{{{../c d}}}{{else}}{{> e}}{{/each}}{{#if f}}",
    "a.pug": "each a in b\n  if a\n    p(c!=d)= e\nscript.\n  #{f}",
    "api.yaml": "openapi: 3\npaths:\n  /a: &b\n    get: {operationId: c, parameters: [{$ref: '#/paths'}]}\n  /d: *b",
}


@pytest.mark.parametrize("path", SAMPLES)
def test_comments_blank_lines_and_neighbours_change_no_unit(path):
    marker, neighbour, source = SAMPLES[path]
    original = lowered(path, source)
    assert not original.syntax_errors
    for seed in range(20):
        draw, lines = random.Random(seed), []
        for line in source.split("\n"):
            indent = " " * draw.randrange(9)
            lines += [line + draw.choice(["", "  ", f" {marker} é"]), *draw.choices(["", f"{indent}{marker} n"], k=2)]
        edited = lowered(path, "\n".join([*lines, neighbour]))
        assert edited.units[:-1] == original.units
        for key, numbers in original.lines.items():
            assert edited.lines[key] == tuple(3 * number - 2 for number in numbers)


@pytest.mark.parametrize("path", [*SAMPLES, *PAGES])
def test_damaged_source_still_gives_a_sound_module(path):
    source, draw = PAGES.get(path) or SAMPLES[path][2], random.Random(path)
    for _ in range(150):
        start, other = draw.randrange(len(source)), draw.randrange(len(source))
        module = lowered(path, source[:start] + source[other : other + draw.randrange(9)] + source[start + 4 :])
        if isinstance(module, Skip):
            continue
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(module), type=ir.Module) == module
        assert len(module.lines) == len(module.units)
        for unit in module.units:
            assert unit.parent is None or unit.parent in module.lines
            assert len(module.lines[unit.key]) == len(unit.text)
            assert all(node.row < len(unit.text) for node in ir.walk(unit.body, unit.parameters, unit.decorators))


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "x = " + "[" * 10_000 + "]" * 10_000),
        ("a.py", "x = a" + ".b()" * 5_000),
        ("a.py", "".join(" " * level + "if a:\n" for level in range(600)) + " " * 600 + "f'{b}'"),
        ("a.js", "x = " + "a => " * 2_000 + "1"),
        ("a.ts", "x = " + "(" * 10_000 + "1" + ")" * 10_000),
        ("a.html", "{% if a %}" * 1_000),
        ("a.html", "{{ " + "(" * 1_000 + " }}"),
        ("api.yaml", "openapi: 3.0.0\npaths: " + "[" * 500 + "]" * 500),
    ],
    ids=range(8),
)
def test_what_is_nested_too_deeply_is_skipped(path, source):
    assert lowered(path, source) == Skip(path, f"too deeply nested: over {MAX_DEPTH} levels")


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "x = a" + " + a" * 2_000 + " + last"),
        ("a.py", "x = a" + " + a - a" * 1_000 + " + last"),
        ("a.py", "if a: pass\n" + "elif a: pass\n" * 1_000 + "else: last"),
        ("a.js", "if (a) {}\n" + "else if (a) {}\n" * 1_000 + "else last"),
        ("a.js", "switch (a) {" + "case 1: a; break;" * 1_000 + "default: last }"),
        ("a.html", "{% if a %}" + "{% elif a %}" * 1_000 + "{{ last }}"),
    ],
    ids=range(6),
)
def test_a_long_chain_is_lowered_whole_and_shallow(path, source):
    (unit,) = lowered(path, source).units
    assert depth_of(unit.body) < 30
    assert any(isinstance(node, ir.Name) and node.id == "last" for node in ir.walk(unit.body))


def test_source_in_another_language_is_one_unit_of_text():
    module = lowered("a.rb", "puts 1\n# a comment\nputs 2\n")
    assert (module.language, [unit.kind for unit in module.units]) == ("other", ["text"])
    assert module.lines["<module>"] == (1, 3)
