from random import Random

from scanner.context.mask import mask_unit
from scanner.model import ir
from tests.support.shop import demo_files, workspace_of


def unit_of(source):
    return workspace_of({"a.py": source}).program.modules["a.py"].units[0]


def test_no_node_of_a_hidden_row_survives_and_no_shown_name_is_lost():
    random = Random(0)
    modules = workspace_of(demo_files("helpdesk")).program.modules.values()
    for unit in (unit for module in modules for unit in module.units if len(unit.text) > 2):
        start = random.randrange(len(unit.text))
        rows = frozenset(range(start, random.randint(start + 1, len(unit.text))))
        masked = list(ir.walk(mask_unit(unit, rows).body))
        assert {node.row for node in masked} <= rows
        shown = {node for node in ir.walk(unit.body) if isinstance(node, ir.Name) and node.row in rows}
        assert shown == {node for node in masked if isinstance(node, ir.Name)}


def test_the_kind_of_a_hidden_head_does_not_show():
    tail = "        return a\n    run(a)\n"
    heads = ["if a:", "while b:", "for b in a:", "with a:"]
    assert len({mask_unit(unit_of(f"def f(a):\n    {head}\n{tail}"), frozenset({2, 3})) for head in heads}) == 1


def test_a_return_under_a_hidden_head_does_not_end_the_function():
    masked = mask_unit(unit_of("def f(a):\n    if a:\n        return a\n    run(a)\n"), frozenset({2, 3}))
    assert [type(statement) for statement in masked.body] == [ir.If, ir.Evaluate]
    assert masked.parameters == ()
