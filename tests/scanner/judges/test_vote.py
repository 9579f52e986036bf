from itertools import permutations

import pytest

from scanner.judges.protocol import JudgeStopped
from scanner.judges.vote import ballots_of, decide, stopped_chunk
from scanner.model.findings import Claim
from scanner.model.ir import Site
from scanner.model.results import Answer
from tests.support.presentations import SEARCH, presenting, section

SHOWN = presenting(section("search", SEARCH), section("a", "A = 1", "context"), section("b", "B = 2", "context"))
CLEAN, FAILED = Answer("judged"), Answer("failed", detail="HTTP 500")


def claim(cwe=89, severity="high", row=2, **fields):
    return Claim(Site("shop.py", "search", row), cwe, severity, "message", **fields)


def sees(*claims):
    return Answer("judged", claims)


class Scripted:
    deterministic = False

    def __init__(self, *answers):
        self.answers = answers
        self.shown = []

    def judge(self, presentation, ballot=0):
        self.shown.append(presentation)
        if isinstance(self.answers[ballot], Exception):
            raise self.answers[ballot]
        return self.answers[ballot]


def decided(*answers, static=(), vote=True):
    return decide(Scripted(*answers), SHOWN, vote=vote, static_claims=static)


def verdicts(tallies):
    return [(t.claim.cwe, t.claim.severity, t.votes) for t in tallies]


@pytest.mark.parametrize("first", [CLEAN, sees(claim(severity="medium")), FAILED])
def test_no_vote_below_high(first):
    assert decided(first).answers == (first,)


def test_no_vote_outside_the_vote_pipeline():
    assert verdicts(decided(sees(claim()), vote=False).accepted) == [(89, "high", None)]


def test_the_static_analysis_is_asked_once():
    judge = Scripted(sees(claim()))
    judge.deterministic = True
    assert len(decide(judge, SHOWN, vote=True, static_claims=None).answers) == 1


def test_ballots_show_the_same_sections_in_three_orders():
    judge = Scripted(*[sees(claim())] * 3)
    decide(judge, SHOWN, vote=True, static_claims=())
    assert len({shown.text for shown in judge.shown}) == 3
    assert all(set(shown.sections) == set(SHOWN.sections) for shown in judge.shown)
    assert judge.shown == ballots_of(SHOWN)


def test_one_section_still_gets_three_ballots():
    judge = Scripted(*[sees(claim())] * 3)
    assert decide(judge, presenting(), vote=True, static_claims=()).accepted[0].votes == (3, 3)


def test_a_finding_that_loses_is_kept_as_contested():
    result = decided(sees(claim()), CLEAN, CLEAN)
    assert (result.outcome, result.accepted, verdicts(result.contested)) == ("judged", (), [(89, "high", (1, 3))])


def test_the_static_analysis_lets_the_vote_recover_a_miss():
    result = decided(CLEAN, sees(claim()), sees(claim()), static=[claim()])
    assert (verdicts(result.accepted), result.contested) == ([(89, "high", (2, 3))], ())


@pytest.mark.parametrize("ballots", list(permutations([claim(89, "low"), claim(564, "critical"), claim(564, "high")])))
def test_plurality_cwe_then_median_severity_in_any_order(ballots):
    assert verdicts(decided(*map(sees, ballots), static=[claim()]).accepted) == [(564, "high", (3, 3))]


def test_one_flaw_quoted_at_two_lines_or_named_otherwise_is_one():
    result = decided(sees(claim(row=1)), sees(claim(row=2)), sees(claim(20, row=2)))
    assert verdicts(result.accepted) == [(89, "high", (3, 3))]
    assert result.accepted[0].claim.site.row == 2


def test_two_flaws_in_one_function_stay_two():
    both = sees(claim(row=1), claim(row=2))
    result = decided(sees(claim(row=2)), both, both)
    assert {t.claim.site.row: t.votes for t in result.accepted} == {1: (2, 3), 2: (3, 3)}


def test_a_failed_ballot_is_no_vote():
    result = decided(sees(claim()), FAILED, sees(claim()))
    assert (result.outcome, verdicts(result.accepted)) == ("judged", [(89, "high", (2, 2))])


@pytest.mark.parametrize("ballots", [(sees(claim()), FAILED, CLEAN), (sees(claim()), FAILED, FAILED)])
def test_without_a_majority_the_chunk_is_incomplete(ballots):
    result = decided(*ballots)
    assert (result.outcome, result.accepted, len(result.contested)) == ("failed", (), 1)


def test_one_clean_ballot_alone_is_not_clean():
    assert decided(CLEAN, FAILED, FAILED, static=[claim()]).outcome == "failed"


def test_a_stop_between_ballots_keeps_the_first_answer():
    with pytest.raises(JudgeStopped) as stop:
        decided(sees(claim()), JudgeStopped("spent"))
    result = stopped_chunk(SHOWN, stop.value)
    assert (result.outcome, len(result.contested)) == ("failed", 1)
    assert "spent" in result.detail


def test_the_verdict_is_the_models_own_whatever_the_static_analysis_sees():
    result = decided(CLEAN, static=[claim(severity="medium")])
    assert (result.accepted, result.contested) == ((), ())


def test_secrets_are_reported_once_though_the_model_cannot_see_them():
    secret = claim(798, row=1)
    for answer in (CLEAN, FAILED, sees(claim(259, "low", row=1))):
        result = decided(answer, static=[secret])
        assert ([t.claim for t in result.accepted], len(result.answers)) == ([secret], 1)
