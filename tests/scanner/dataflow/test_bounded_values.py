from scanner.dataflow.taint import Taint
from scanner.dataflow.values import Value, bounded, record


def wide(fields):
    taints = (*(Taint("parameter", "user", (str(n),)) for n in range(14)), Taint("request", "query"))
    return record({f"field{number}": Value(taints) for number in range(fields)})


def test_a_small_value_is_left_as_it_is():
    value = wide(3)
    assert bounded(value) is value


def test_a_huge_value_keeps_every_field_and_every_origin_in_it():
    fields = bounded(wide(20)).fields
    assert len(fields) == 20
    assert {len(field.taints) for field in fields.values()} == {3}
    assert all({taint.root for taint in field.taints} == {"user", "query"} for field in fields.values())
