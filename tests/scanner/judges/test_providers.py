"""Providers as they really answer: thinking, policy refusals, errors inside a 200, and their bills."""

import json
from contextlib import suppress

import pytest

from scanner.judges.budget import Limits, LocalBudget
from scanner.judges.estimate import estimate_requests
from scanner.judges.protocol import JudgeStopped
from scanner.judges.spec import JudgeSpec
from tests.support.judge_server import CLEAN, Fault, Reply, always, in_turn, reads_code
from tests.support.presentations import numbered, presenting, section

openai_only = pytest.mark.parametrize("provider", ["openai"])


def answering(**body):
    return Fault(200, raw=json.dumps(body).encode())


def billed(**usage):
    return answering(choices=[{"message": {"content": CLEAN.text}}], usage=usage)


@pytest.mark.parametrize("provider", ["openai-responses"])
def test_the_responses_api(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    refusal = answering(output=[{"type": "message", "content": [{"type": "refusal", "refusal": "Not this."}]}])
    failure = answering(output=[], status="failed", error={"code": "server_error", "message": "Sorry."})
    judge, server = serve(in_turn(failure, reads_code, Reply("{", "length"), refusal), effort="low", seed=1)
    answers = [judge.judge(presenting()) for _ in range(3)]
    assert [(a.outcome, len(a.claims)) for a in answers] == [("judged", 1), ("truncated", 0), ("refused", 0)]
    assert "Not this." in answers[2].detail
    request = server.requests[0]
    assert (request.path, request.headers["authorization"]) == ("/v1/responses", "Bearer k")
    assert set(request.body) == {"model", "input", "max_output_tokens", "store", "reasoning", "text"}
    assert (request.body["store"], request.body["reasoning"]) == (False, {"effort": "low"})


def test_the_effort_is_sent_and_dropped_where_it_is_refused(serve, provider):
    judge, server = serve(in_turn(Fault(400, "effort is not supported"), reads_code), effort="high")
    assert judge.judge(presenting()).outcome == "judged"
    first, second = (request.body for request in server.requests)
    assert (first["reasoning_effort"] if provider == "openai" else first["output_config"]["effort"]) == "high"
    assert "effort" not in json.dumps(second | {"messages": "", "system": ""})


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is too large: 16384. This model supports at most 4096 completion tokens",
        "max_tokens: 16384 > 8192, which is the maximum allowed number of output tokens",
        "maximum context length is 8192 tokens. You requested 17384 (1000 in the messages, 16384 in the completion)",
    ],
)
@openai_only
def test_a_small_server_gets_a_reply_limit_that_it_takes(serve, message):
    judge, server = serve(lambda request: Fault(400, message) if request.body["max_tokens"] > 4096 else CLEAN)
    assert [judge.judge(shown).outcome for shown in numbered(2)] == ["judged"] * 2
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai", Fault(400, "No exploits.", "cyber_policy")),
        ("openai", Fault(403, "Your input was flagged by moderation. No exploits.")),
        ("openai", answering(choices=[{"message": {"refusal": "No exploits."}}])),
        ("anthropic", answering(content=[], stop_reason="refusal", stop_details={"explanation": "No exploits."})),
    ],
)
def test_one_prompts_refusal_is_explained_and_the_run_goes_on(serve, refusal):
    judge, _ = serve(in_turn(refusal, CLEAN))
    first, second = map(judge.judge, numbered(2))
    assert (first.outcome, "No exploits." in first.detail, second.outcome) == ("refused", True, "judged")


@openai_only
def test_a_bare_403_is_about_the_prompt_once_the_key_has_worked(serve):
    judge, _ = serve(in_turn(CLEAN, Fault(403, raw=b"<html>Blocked</html>"), CLEAN))
    assert [judge.judge(shown).outcome for shown in numbered(3)] == ["judged", "refused", "judged"]


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (answering(error={"code": 429, "message": "Slow down"}), "judged"),
        (answering(error={"code": 502, "message": "Provider is down"}), "judged"),
        (answering(choices=[{"message": {"content": ""}, "error": {"code": 502}}]), "judged"),
        (answering(type="error", error={"type": "overloaded_error"}), "judged"),
        (answering(error={"code": 413, "message": "No"}), "too_long"),
        (answering(error={"code": 403, "message": "Flagged"}), "refused"),
    ],
)
@openai_only
def test_an_error_inside_a_200_is_that_error(serve, error, outcome):
    judge, _ = serve(in_turn(*[error] * 4, CLEAN))
    assert judge.judge(presenting()).outcome == outcome


@pytest.mark.parametrize(
    "fault", [Fault(429, "Limit", "enforced_spend_limit_reached"), answering(error={"code": 402, "message": "No"})]
)
def test_a_spent_quota_stops_at_once(serve, fault):
    judge, server = serve(always(fault))
    with pytest.raises(JudgeStopped, match="used up"):
        judge.judge(presenting())
    assert len(server.requests) == 1


@openai_only
def test_a_prompt_that_ollama_cut_to_half_its_context_is_too_long(serve):
    shown = presenting(section("f", "\n".join(f"value_{n} = compute({n}, scale)" for n in range(300))))
    judge, _ = serve(always(Reply(CLEAN.text, tokens_in=2050)))
    assert judge.judge(shown).outcome == "too_long"


@openai_only
def test_a_run_whose_replies_are_all_cut_off_stops_early_and_names_the_cure(serve):
    judge, server = serve(always(Reply(None, "length")))
    with pytest.raises(JudgeStopped, match=r"--effort.*--max-tokens"):
        list(map(judge.judge, numbered(20)))
    assert len(server.requests) == 3


@pytest.mark.parametrize("thinking", [490, 2000])  # within the reply's limit, and beyond it
@openai_only
def test_thinking_that_shows_only_in_the_total_is_charged(serve, thinking):
    reply = billed(prompt_tokens=1000, completion_tokens=10, total_tokens=1010 + thinking)
    budget, prices = LocalBudget(Limits(max_cost=0.5)), {"price_in": 10.0, "price_out": 100.0, "max_tokens": 500}
    judge, server = serve(always(reply), budget, **prices)
    with suppress(JudgeStopped):
        list(map(judge.judge, numbered(20)))
    bill = len(server.requests) * (1000 * 10 + (10 + thinking) * 100) / 1e6
    assert 0.35 < bill <= 0.5
    assert server.spec(**prices).cost(budget.usage) == pytest.approx(bill)


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", billed(prompt_tokens=1000, prompt_tokens_details={"cache_write_tokens": 800})),
        ("anthropic", answering(content=[], usage={"input_tokens": 200, "cache_creation_input_tokens": 800})),
    ],
)
def test_cache_writes_cost_a_quarter_more(serve, reply):
    judge, server = serve(always(reply))
    usage = judge.judge_once(presenting()).usage
    assert server.spec(price_in=1000.0, price_out=0.0).cost(usage) == pytest.approx(1.2)


def test_the_estimate_includes_thinking():
    tokens = [estimate_requests(JudgeSpec("openai/m", effort=e), 1, 1000).tokens_out for e in ("none", "", "high")]
    assert tokens == [200, 700, 4200]
