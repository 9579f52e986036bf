from collections import Counter

import pytest

from scanner.model.errors import InputError
from scanner.trials.plan import WHOLE_FILE, Label, Labels, Sample
from scanner.trials.sampling import stratified
from tests.support.shop import SHOP
from tests.support.trials import engine_for

SIZES = {("injection", "flawed"): 200, ("injection", "safe"): 100, ("ssrf", "flawed"): 3}
POPULATION = [
    Sample(f"{family}/{kind}{n}.py", "f", family, kind) for (family, kind), size in SIZES.items() for n in range(size)
]


def plan_with(*labels, files=SHOP):
    return engine_for(files, labels=Labels(labels)).plan


def test_a_small_stratum_is_drawn_whole_and_weights_restore_the_population():
    samples = stratified(POPULATION, 43, seed=0)
    assert list(Counter((s.family, s.kind) for s in samples).values()) == [20, 20, 3]
    for stratum, size in SIZES.items():
        assert sum(s.weight for s in samples if (s.family, s.kind) == stratum) == pytest.approx(size)


def test_the_seed_alone_decides_the_draw():
    assert stratified(POPULATION, 30, 1) == stratified(POPULATION[::-1], 30, 1) != stratified(POPULATION, 30, 2)


def test_even_two_samples_hold_a_flagged_and_a_clean_one():
    assert all({s.kind for s in stratified(POPULATION, 2, seed)} == {"flawed", "safe"} for seed in range(10))


def test_without_labels_candidates_and_controls_make_the_strata():
    kinds = {(sample.symbol, sample.family): sample.kind for sample in engine_for(SHOP).plan.samples}
    assert kinds["find_products", "injection"] == kinds["ping", "injection"] == "candidate"
    assert {"version", "count_products"} <= {symbol for (symbol, _), kind in kinds.items() if kind == "control"}


@pytest.mark.parametrize(
    ("place", "symbol"),
    [
        ({"line": 22}, "ping"),
        ({"line": 18}, "ping"),
        ({"line": 16, "end_line": 20}, "ping"),
        ({"line": 8}, "<module>"),
        ({"line": 999, "symbol": "search"}, "search"),
        ({}, WHOLE_FILE),
    ],
)
def test_a_label_names_a_symbol(place, symbol):
    plan = plan_with(Label(path="shop/views.py", cwe=78, flawed=True, **place))
    assert [sample.symbol for sample in plan.samples if sample.flawed] == [symbol]
    assert [sample.kind for sample in plan.samples].count("control") == 1


def test_a_symbol_with_a_flawed_and_a_safe_line_is_flawed():
    labels = (Label(path="shop/views.py", line=line, cwe=cwe, flawed=cwe != 89) for line, cwe in ((21, 89), (22, 78)))
    assert [(s.kind, s.cwes) for s in plan_with(*labels).samples if s.symbol == "ping"] == [("flawed", (78,))]


def test_a_label_that_matches_no_code_is_reported_with_the_reason():
    places = [("shop/views.py", 22), ("shop/views.py", 500), ("views.py", 22), ("run.rb", 1), ("gone.py", 1)]
    labels = (Label(path=path, line=line, cwe=78, flawed=True) for path, line in places)
    reasons = [unmatched.reason for unmatched in plan_with(*labels, files={**SHOP, "run.rb": "puts 1\n"}).unmatched]
    assert reasons == [
        "no code to review at line 500",
        "no such source file; paths start at the scanned folder, as in shop/views.py",
        "the built-in judge does not analyse this language",
        "no such source file",
    ]


def test_labels_for_another_corpus_are_refused():
    with pytest.raises(InputError, match=r"none of the 1 labels matches any code: gone\.py"):
        plan_with(Label(path="gone.py", cwe=78, flawed=True))
