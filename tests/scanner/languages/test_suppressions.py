import pytest

from scanner.model.ir import Suppression
from tests.support.lowering import lowered

MALFORMED = ((), "")


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("flawdash: ignore[CWE-89] a fixed list", ((89,), "a fixed list")),
        ("noqa # FlawDash: ignore [cwe-89, 79] -- reviewed", ((79, 89), "reviewed")),
        ("flawdash: ignore: test data", ((), "test data")),
        ("flawdash: ignore[CWE-89]", MALFORMED),
        ("flawdash: ignore[CWE-89] --", MALFORMED),
        ("flawdash: ignore[sql] reviewed", MALFORMED),
        ("flawdash: ignore[] reviewed", MALFORMED),
        ("flawdash: ignore[CWE-89 reviewed", MALFORMED),
        ("flawdash: ignore CWE-89 no database here", MALFORMED),
        ("flawdash: ignore(CWE-89) no database here", MALFORMED),
        ("flawdash: ignore: [89] no database here", MALFORMED),
        ("flawdash: ignore 89 no database here", MALFORMED),
        ("flawdash: ignore-next-line no database here", MALFORMED),
        ("flawdash: ignored before", None),
        ("flawdash: ignore  # noqa: S605", MALFORMED),
        ("flawdash: ignore see #12  # noqa: S605", ((), "see #12")),
    ],
)
def test_a_suppression_needs_a_reason_and_a_readable_list(comment, expected):
    assert lowered("a.py", f"f(x)  # {comment}").suppressions == ((Suppression(1, *expected),) if expected else ())


@pytest.mark.parametrize(
    ("path", "source", "line"),
    [
        ("a.py", "g()\n# flawdash: ignore safe\n# more\n\nf(x)", 5),
        ("a.js", "/* flawdash: ignore safe */\nf(x)", 2),
        ("a.jsx", "x = <p>\n{/* flawdash: ignore safe */}\n<b /></p>", 3),
        ("a.go", "package a\nvar x = 1 // flawdash: ignore safe", 2),
        ("a.html", "{# flawdash: ignore safe #}\n{{ a }}", 2),
        ("a.html", "{{ a }} <!-- flawdash: ignore safe -->\n<p>", 1),
        ("a.rb", "g\nf(x) # flawdash: ignore safe", 2),
        ("a.cs", "/* flawdash: ignore safe\n*/\nF(x);", 3),
        (".env", "A=1\nKEY=x # flawdash: ignore safe", 2),
    ],
)
def test_it_is_for_its_own_line_or_the_next_line_of_code(path, source, line):
    assert lowered(path, source).suppressions == (Suppression(line, (), "safe"),)


def test_a_string_suppresses_nothing():
    assert lowered("a.py", 'f(x, "# flawdash: ignore safe")').suppressions == ()


@pytest.mark.parametrize(
    ("path", "call"),
    [
        ("a.py", "f(\n    h(x),\n)  #"),
        ("a.py", 'f(f"""\n    a) {x}\n""")  #'),
        ("a.py", "f(\n    '(',\n    x, ())  #"),
        ("a.py", f"f(\n    '{'a' * 3000}',\n)  #"),
        ("a.js", "f(`\n  :) ${x}\n`);  //"),
    ],
    ids=range(5),
)
def test_after_a_closing_bracket_it_is_also_for_the_line_that_opens_it(path, call):
    suppressions = lowered(path, f"g()\n{call} flawdash: ignore safe").suppressions
    assert [suppression.line for suppression in suppressions] == [4, 2]
