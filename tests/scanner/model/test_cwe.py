import pytest

from scanner.model.cwe import MAX_CWE, family_of, name_of, parse_cwe
from scanner.model.findings import FAMILIES


@pytest.mark.parametrize(
    ("cwe", "family"),
    [
        (564, "injection"),  # Hibernate injection, under SQL injection
        (83, "xss"),  # under 79, which is nearer than 79's own parent, injection
        (27, "path"),
        (259, "secrets"),  # under authentication too, but further
        (566, "authorization"),
        (759, "crypto"),
        (1004, "configuration"),
        (601, "other"),
        (9000, "other"),
    ],
)
def test_a_weakness_takes_the_family_of_its_nearest_ancestor(cwe, family):
    assert family_of(cwe) == family


def test_every_family_has_weaknesses():
    assert {family_of(cwe) for cwe in range(1, 1500)} == set(FAMILIES)


def test_names_are_the_common_ones():
    assert (name_of(89), name_of(1336), name_of(9000)) == ("SQL Injection", "Template Injection", "CWE-9000")


@pytest.mark.parametrize(
    "written", [89, 89.0, "89", " CWE-89 ", "cwe_089", "CWE 89", "CWE‑89", "CWE-89: SQL injection"]
)
def test_reads_a_cwe_however_it_is_written(written):
    assert parse_cwe(written) == 89


@pytest.mark.parametrize("written", [None, True, 0, -89, 8.9, "8.9", "", "SQL", MAX_CWE + 1, "123456", float("nan")])
def test_does_not_guess_a_cwe(written):
    assert parse_cwe(written) is None
