import re

import pytest

from scanner.dataflow.patterns import EVERYTHING, admitted, backtracks, caught


@pytest.mark.parametrize(
    "pattern", [r"(a+)+$", r"^(\w+\s?)*$", r"([a-z]+)*@", r"(\d*)*x", r"^(([a-z])+.)+[A-Z]", r"(x|\w+)+!"]
)
def test_ambiguous_repeats_backtrack(pattern):
    assert backtracks(pattern)


@pytest.mark.parametrize("pattern", [r"^(a|aa)+$", r"(x|x)*y", r'"(\\.|[^"])*"', r"(.|\s)*x"])
def test_repeated_choices_that_overlap_backtrack(pattern):
    assert backtracks(pattern)


@pytest.mark.parametrize(
    "pattern", [r"\w+", r"^\w+(\.\w+)*$", r"(\d{1,3}\.){3}", r"(ab)+", r"(a|ab)+", r"([a-z]+-)*x", r"(a++)+", "("]
)
def test_separated_and_bounded_repeats_do_not(pattern):
    assert not backtracks(pattern)


@pytest.mark.parametrize("pattern", [r'"(\\.|[^"\\])*"', r"(.|\n)*x", r"(a|(?!b)c)*d", r"^(\d+)+", r"-|(\w+|#)+"])
def test_choices_that_differ_and_repeats_that_cannot_fail_do_not(pattern):
    assert not backtracks(pattern)


@pytest.mark.parametrize("pattern", [r"[^\w.-]", r"\W+", r"[;&|]", r"<|>", r"[a-f]", r"(\s)", r"[^\D]", "."])
def test_caught_characters_are_those_that_match_alone(pattern):
    matching = {character for character in EVERYTHING if re.fullmatch(pattern, character, re.ASCII | re.DOTALL)}
    assert caught(pattern) == matching


def test_only_an_anchored_pattern_limits_the_text():
    assert admitted("[ab]+", from_start=True, to_end=True) == {"a", "b"}
    assert admitted("^[ab]+$", from_start=False, to_end=False) == {"a", "b"}
    assert admitted("[ab]+", from_start=True, to_end=False) == EVERYTHING
    assert admitted("^a|b$", from_start=False, to_end=False) == EVERYTHING
