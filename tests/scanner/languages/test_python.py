import msgspec
import pytest

from scanner.model import ir
from tests.support.lowering import body_of, lowered, units_of

SHOP = '''
    """A shop."""
    import os, json as j
    from .models import (
        Cart,  # the basket
        Item as Line,
    )

    RATE = 2

    @register
    class Till(Base):
        """Takes money."""
        limit = 5

        def total(self, cart):
            # tax first
            def taxed(x):
                return x * RATE

            return taxed(cart.sum)

    if os.name == "nt":
        def home(): return "C:"
    else:
        def home(): return "/"
'''


def test_functions_classes_imports_and_statements_are_units():
    module = lowered("shop.py", SHOP)
    named = [(u.key, u.symbol, u.parent, u.binds) for u in module.units if u.kind != "statement"]
    assert named == [
        ("<import os>", "<module>", None, ("os",)),
        ("<import json as j>", "<module>", None, ("j",)),
        ("<from .models import Cart>", "<module>", None, ("Cart",)),
        ("<from .models import Item as Line>", "<module>", None, ("Line",)),
        ("Till", "Till", None, ("Till",)),
        ("Till.total", "Till.total", "Till", ("total",)),
        ("Till.total.taxed", "Till.total.taxed", "Till.total", ("taxed",)),
        ("home", "home", None, ("home",)),
        ("home#2", "home", None, ("home",)),
    ]
    assert module.lines["<set RATE>"] == (8,)
    assert module.lines["Till.total"] == (15, 20)


def test_a_unit_holds_no_comment_docstring_blank_line_or_inner_unit():
    units = units_of("shop.py", SHOP)
    assert units["Till"].text == ("@register", "class Till(Base):", "    limit = 5")
    assert units["Till"].signature_rows == 2
    assert units["Till.total"].text == ("    def total(self, cart):", "        return taxed(cart.sum)")


def test_what_looks_like_a_comment_or_a_blank_line_in_a_string_is_kept():
    (unit,) = lowered("a.py", 'q = """a  \n\n# b\n"""  # c\n').units
    assert unit.text == ('q = """a  ', "", "# b", '"""')
    assert unit.body[0].value.value == "a  \n\n# b\n"


def test_a_long_run_of_comment_lines_is_erased_unless_it_is_in_a_string():
    run = "# note\n" * 3000
    units = units_of("a.py", f'def f():\n    x = 1\n{run}    return x\ntext = """\n{run}"""\n')
    assert len(units["f"].text) == 3
    assert units["<set text>"].body[0].value.value == "\n" + run


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x += 1", "x = (x + 1)"),
        ("a = b = -1", "a = b = -1"),
        ("f'a{{{x!r}' 'b'", "Concat(['a{', repr(x), 'b'])"),
        (r"f('\x41\n\d', r'\n\\', b'z')", r"f('A\n\\d', '\\n\\\\', 'z')"),
        ("f(*a.b(), k=1, **o)", "f(Spread(a.b()), k=1, **=o)"),
        ("a < b not in c", "((a < b) and (b not in c))"),
        ("x[1:], x[::-1]", "Slice(x, 1)"),
        ("(y := a if b else c)", "Bind(y, Conditional(b, a, c))"),
        ("{k: v for k in a if k}", "Comprehension(Entries([[k, v]]), [[k, a]], [k])"),
        ("assert a, m", "If(Unary('not', a), [Raise(AssertionError(m))])"),
        ("with (a as b, c): await d", "With([[a, b], [c, None]], [d])"),
        ("match a:\n case 1 | K.B: f()\n case z: g()", "If(((a == 1) or (a == K.B)), [f()], [z = a, g()])"),
        ("print 'a', b", "print('a', b)"),
        ("exec code", "exec(code)"),
        ("exec a.b + c in names, more", "exec((a.b + c))"),
        ("z = a, *(b or c), d", "z = Items([a, (b or c), d])"),
        ("try: f(0777, 10L)\nexcept E, e: raise E, m", "Try([f(511, 10)], [Catch(E, 'e', [Raise(E(m))])])"),
    ],
)
def test_statements_are_simplified(source, expected):
    assert body_of("a.py", source)[0] == expected


def test_parameters_keep_their_kind():
    (unit,) = lowered("a.py", "def f(a, /, b: int = 1, *c: str, d, **e): pass").units
    kinds = [(parameter.name, parameter.kind) for parameter in unit.parameters]
    assert kinds == [("a", "plain"), ("b", "plain"), ("c", "rest"), ("d", "keyword"), ("e", "keywords")]


def test_every_constant_can_be_stored():
    module = lowered("a.py", rf"x = [{'9' * 5000}, 0x{'f' * 40}, 1e999, 2j, '\ud800', '\U99999999']")
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(module), type=ir.Module) == module


@pytest.mark.parametrize("junk", ["x = f(1,", "x = [1, {", "def broken(:", "def f(a\n    return 1", "<<<<<<< HEAD"])
def test_a_syntax_error_spares_the_functions_around_it(junk):
    before, after = "def first(a):\n    return a\n", "def second(b):\n    return b\n\ndef third(c):\n    return c\n"
    module = lowered("a.py", f"{before}\n{junk}\n\n{after}")
    assert module.syntax_errors
    assert set(lowered("a.py", before + after).units) <= set(module.units)
