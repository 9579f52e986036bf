"""Two `judge_for` blocks stand for two workers: they share nothing but the database."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from flawdash.judges import runs
from flawdash.judges.models import CachedVerdict, JudgeProfile, RecordedExchange, Reservation, Text
from flawdash.judges.transcripts import exchanges_about, prune
from flawdash.judges.versions import version_changes
from scanner.judges.budget import Limits
from scanner.judges.protocol import JudgeStopped
from scanner.judges.vote import decide
from scanner.model.errors import InputError
from tests.support.corpora import make_corpus
from tests.support.judge_server import CLEAN, Fault, JudgeServer, Reply, always, in_turn, reads_code
from tests.support.presentations import SEARCH, numbered, presenting, section

pytestmark = pytest.mark.django_db(transaction=True)
PRICES = {"price_in": 10.0, "price_out": 100.0, "max_tokens": 500}


@pytest.fixture
def server():
    with JudgeServer() as server:
        yield server


@pytest.fixture
def corpus():
    return make_corpus()


def ask(run, spec, shown=None, **options):
    with runs.judge_for(run, spec, None, **options) as judge:
        return judge.judge(shown or presenting())


def on_two_workers(run, spec, count):
    def attempt(judge, shown):
        with suppress(JudgeStopped):
            judge.judge(shown)

    with runs.judge_for(run, spec, None) as one, runs.judge_for(run, spec, None) as two, ThreadPoolExecutor(8) as pool:
        list(pool.map(attempt, [one, two] * count, numbered(count)))
    run.refresh_from_db()


def test_a_limit_on_requests_holds_across_workers_and_a_resume_adds_to_it(server, corpus):
    run = runs.open_run(corpus, Limits(max_requests=7))
    on_two_workers(run, server.spec(), 20)
    assert (len(server.requests), run.requests, run.cost) == (7, 7, None)
    runs.set_limits(run, Limits(max_requests=3))
    on_two_workers(run, server.spec(), 20)
    assert (len({request.prompt for request in server.requests}), run.requests) == (10, 10)


def test_a_limit_on_cost_holds_across_workers(server, corpus):
    server.script = lambda request: Reply(CLEAN.text, tokens_in=len(request.prompt), tokens_out=500)
    run, spec = runs.open_run(corpus, Limits(max_cost=0.5)), server.spec(**PRICES)
    on_two_workers(run, spec, 20)
    assert 0.35 < run.cost <= 0.5
    assert run.cost == pytest.approx(spec.cost(run.usage))
    assert not Reservation.objects.exists()


def test_the_request_of_a_dead_worker_is_charged_in_full(server, corpus):
    run = runs.open_run(corpus, Limits(max_cost=0.5))
    run.reservations.create(cost=0.45, expires_at=timezone.now() - timedelta(seconds=1))
    with pytest.raises(JudgeStopped, match="budget"):
        ask(run, server.spec(**PRICES))


def test_a_limit_on_cost_needs_prices(server, corpus):
    with pytest.raises(InputError, match="prices"):
        ask(runs.open_run(corpus, Limits(max_cost=1)), server.spec())


def test_a_rate_limit_holds_across_workers(server, corpus):
    fields = {"provider": "openai", "model": "scripted", "base_url": server.base_url(), "requests_per_minute": 1200}
    profile, run, started = (
        JudgeProfile.objects.create(label="Local", **fields),
        runs.open_run(corpus),
        time.monotonic(),
    )
    on_two_workers(run, profile.spec(), 13)
    assert (run.requests, time.monotonic() - started >= 12 * 0.05) == (13, True)


def test_a_cancelled_job_sends_nothing_more_and_keeps_what_was_on_its_way(server, corpus):
    server.latency, run = 0.2, runs.open_run(corpus)
    with ThreadPoolExecutor(1) as pool, runs.judge_for(run, server.spec(), None) as judge:
        pool.submit(judge.judge, presenting())
        while not server.requests:
            time.sleep(0.01)
    assert ask(run, server.spec()).cached
    with pytest.raises(JudgeStopped, match="cancelled"):
        ask(run, server.spec(), use_cache=False, cancelled=lambda: True)
    assert len(server.requests) == 1


def test_what_a_server_refuses_is_remembered_from_job_to_job(server, corpus):
    server.script = lambda request: Fault(400, "temperature") if "temperature" in request.body else CLEAN
    run = runs.open_run(corpus)
    assert [ask(run, server.spec(temperature=0.1), shown).usage.requests for shown in numbered(2)] == [2, 1]


def test_verdicts_are_cached_for_scans_of_the_same_corpus_only(server, corpus):
    first = ask(runs.open_run(corpus), server.spec())
    again = ask(runs.open_run(corpus), server.spec())
    assert (again.cached, again.claims) == (True, first.claims)
    assert not ask(runs.open_run(corpus), server.spec(), use_cache=False).cached
    assert not ask(runs.open_run(make_corpus(name="other")), server.spec()).cached


def test_every_ballot_and_unreadable_reply_is_recorded_and_each_text_once(server, corpus):
    server.script, run = in_turn(Reply("Hmm."), reads_code), runs.open_run(corpus)
    shown = presenting(section("search", SEARCH), section("a", "A = 1", "context"), section("b", "B = 2", "context"))
    with runs.judge_for(run, server.spec(), None) as judge:
        decide(judge, shown, vote=True, static_claims=())
    recorded = exchanges_about(run, shown.digest).values_list("ballot", "outcome")
    assert list(recorded) == [(0, "unparseable"), (0, "judged"), (1, "judged"), (2, "judged")]
    assert (Text.objects.count(), CachedVerdict.objects.count()) == (3 + 2, 3)
    prune(run)
    assert (RecordedExchange.objects.count(), Text.objects.count()) == (0, 3 + 1)
    assert ask(run, server.spec(), shown).cached


def test_deleting_a_corpus_deletes_its_prompts_replies_and_verdicts(server, corpus):
    run = runs.open_run(corpus)
    ask(run, server.spec())
    with runs.judge_for(run, server.spec(), None, use_cache=False) as judge:
        corpus.delete()
        judge.judge(presenting())
    assert not any(model.objects.exists() for model in (Text, CachedVerdict, RecordedExchange))


def test_notices_another_model_behind_the_same_name(server, corpus):
    for version, changes in (("m-1", []), ("m-1", []), ("m-2", [("m-1", "m-2")])):
        server.script = always(Reply(CLEAN.text, model=version))
        ask(runs.open_run(corpus), server.spec(), use_cache=False)
        assert [(change.before, change.after) for change in version_changes()] == changes


def test_a_resumed_run_lists_each_reply_once_and_a_later_run_lists_it_too(server, corpus):
    resumed, later = runs.open_run(corpus), runs.open_run(corpus)
    for run in (resumed, resumed, later, later):
        ask(run, server.spec())
    assert [row.cached for row in exchanges_about(resumed, presenting().digest)] == [False]
    assert [row.cached for row in exchanges_about(later, presenting().digest)] == [True]
