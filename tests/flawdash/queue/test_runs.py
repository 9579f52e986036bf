"""The job queue's rules, one worker at a time. test_faults.py tries them on real processes."""

import errno
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from flawdash.corpora.models import Corpus
from flawdash.queue import runs
from flawdash.queue.attempts import LeaseLost, claim
from flawdash.queue.execution import MAX_FAILURES, perform
from flawdash.queue.models import Job, Run, Worker
from flawdash.queue.reaper import reap
from flawdash.queue.registry import RunStopped, job
from flawdash.site import outages
from scanner.model.errors import InputError
from tests.support.accounts import make_user
from tests.support.jobs import run_jobs

pytestmark = pytest.mark.django_db

troubles = []  # raised by the next `note` jobs, one each


@job("test.note")
def note(attempt, text):
    with attempt.commit():
        Corpus.objects.create(name=text)  # unique, so storing it twice would fail
        if troubles:
            raise troubles.pop(0)


@job("test.spread")
def spread(attempt, prefix, count):
    attempt.fan_out(note, [{"text": f"{prefix}{number}"} for number in range(count)])
    attempt.then(note, text=f"{prefix}-end")


@pytest.fixture(autouse=True)
def no_troubles():
    troubles.clear()


def start(function, priority=Run.Priority.SCAN, **arguments):
    run = runs.create("A run", priority)
    runs.enqueue(run, function, **arguments)
    return run


def notes():
    return list(Corpus.objects.order_by("pk").values_list("name", flat=True))


def state_of(run):
    run.refresh_from_db()
    return run.state


def expire_leases():
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))


def test_steps_run_in_order_and_a_later_addition_comes_last():
    run = start(spread, prefix="a", count=3)
    runs.enqueue(run, note, text="later")
    run_jobs()
    assert notes() == ["a0", "a1", "a2", "a-end", "later"]
    assert (state_of(run), run.jobs_done, run.jobs_total) == ("done", 6, 6)


def test_the_finish_step_waits_for_a_job_that_is_still_running():
    run = start(spread, prefix="a", count=2)
    run_jobs(limit=1)
    slow = claim(run.jobs.filter(state="queued").earliest("pk").pk, "slow")
    run_jobs()
    assert (notes(), state_of(run)) == (["a1"], "running")
    note(slow, **slow.job.arguments)
    run_jobs()
    assert notes() == ["a1", "a0", "a-end"]


def test_an_empty_fan_out_still_finishes():
    run = start(spread, prefix="a", count=0)
    run_jobs()
    assert (notes(), state_of(run)) == (["a-end"], "done")


def test_a_done_run_opens_again():
    run = start(note, text="first")
    run_jobs()
    runs.enqueue(run, note, text="second")
    assert state_of(run) == "queued"
    run_jobs()
    assert (notes(), state_of(run)) == (["first", "second"], "done")


@pytest.mark.parametrize(
    ("long", "short"),
    [
        (Run.Priority.TRIAL, Run.Priority.SCAN),
        (Run.Priority.SCAN, Run.Priority.SCAN),
        (Run.Priority.SCAN, Run.Priority.TRIAL),
    ],
)
def test_a_long_run_never_starves_a_short_one(long, short):
    long_run = start(spread, long, prefix="long", count=200)
    run_jobs(limit=20)
    short_run = start(spread, short, prefix="short", count=3)
    run_jobs(limit=5)
    assert (state_of(short_run), state_of(long_run)) == ("done", "running")


def test_only_one_worker_gets_a_job():
    job_id = start(note, text="once").jobs.get().pk
    assert claim(job_id, "first") is not None
    assert claim(job_id, "second") is None


def test_a_job_delivered_twice_is_done_once():
    job_id = start(note, text="once").jobs.get().pk
    perform(job_id)
    perform(job_id)
    assert (notes(), Job.objects.get().attempts) == (["once"], 1)


def test_a_worker_that_outlives_its_lease_cannot_write():
    run = start(note, text="once")
    stalled = claim(run.jobs.get().pk, "stalled")
    reap()
    assert run.jobs.get().state == "running"
    expire_leases()
    reap()
    successor = claim(stalled.job.pk, "successor")
    with pytest.raises(LeaseLost):
        note(stalled, text="stale")
    note(successor, text="once")
    assert (notes(), state_of(run), stalled.lost) == (["once"], "done", True)


def test_a_heartbeat_keeps_the_lease():
    attempt = claim(start(note, text="x").jobs.get().pk, "worker")
    expire_leases()
    assert attempt.renew()
    reap()
    assert attempt.held().exists()


def test_a_job_that_keeps_killing_its_worker_fails_in_the_end():
    run = start(note, text="poison")
    for _ in range(MAX_FAILURES):
        assert claim(run.jobs.get().pk, "doomed")
        expire_leases()
        reap()
    assert (state_of(run), run.cause) == ("failed", "its worker, doomed, died or stalled")


def test_cancelling_keeps_what_is_done_and_resuming_does_the_rest():
    run = start(spread, prefix="a", count=3)
    run_jobs(limit=2)
    in_flight = claim(run.jobs.filter(state="queued").earliest("pk").pk, "worker")
    assert runs.cancel(run)
    with pytest.raises(LeaseLost):
        note(in_flight, text="late")
    assert (run_jobs(), notes(), runs.cancel(run)) == (0, ["a0"], False)
    assert runs.resume(run)
    run_jobs()
    assert (notes(), state_of(run), runs.resume(run)) == (["a0", "a1", "a2", "a-end"], "done", False)


def test_a_crash_is_rolled_back_and_tried_again():
    troubles.append(RuntimeError("once"))
    run = start(note, text="x")
    run_jobs(may_fail=True)
    assert (notes(), state_of(run), run.jobs.get().attempts) == (["x"], "done", 2)


def test_an_outage_never_uses_up_a_jobs_tries():
    troubles.extend([OperationalError("connection lost")] * 2 * MAX_FAILURES)
    run = start(note, text="x")
    run_jobs(may_fail=True)
    assert state_of(run) == "done"


def test_an_interrupted_worker_hands_its_job_back():
    troubles.append(KeyboardInterrupt())
    run = start(note, text="x")
    with pytest.raises(KeyboardInterrupt):
        run_jobs()
    assert run.jobs.values_list("state", "failures").get() == ("queued", 0)


@pytest.mark.parametrize(
    ("raised", "state", "cause"),
    [
        ([InputError("no such ref")], "failed", "no such ref"),
        ([RunStopped("budget spent")], "stopped", "budget spent"),
        ([OSError(errno.ENOSPC, "No space left on device")], "failed", outages.FULL_DISK),
        ([RuntimeError("a \0 bug")] * MAX_FAILURES, "failed", "RuntimeError: a \ufffd bug"),
    ],
)
def test_a_run_ends_with_its_cause_and_can_be_resumed(raised, state, cause):
    run = start(spread, prefix="a", count=2)
    troubles.extend(raised)
    run_jobs(may_fail=True)
    assert (state_of(run), run.cause, notes()) == (state, cause, [])
    runs.resume(run)
    run_jobs()
    assert (state_of(run), notes()) == ("done", ["a0", "a1", "a-end"])


def test_the_status_page_shows_workers_queues_and_a_failure_that_can_be_retried(client):
    client.force_login(make_user("admin"))
    troubles.extend([RuntimeError("<b>boom</b>")] * MAX_FAILURES)
    failed = start(note, text="x")
    run_jobs(may_fail=True)
    start(note, Run.Priority.TRIAL, text="y")
    Worker.objects.create(name="alive:1", kind="rq", seen_at=timezone.now())
    Worker.objects.create(name="gone:2", kind="rq", seen_at=timezone.now() - timedelta(hours=1))
    page = client.get("/status/")
    assert "RuntimeError: &lt;b&gt;boom" in page.text
    assert "alive:1" in page.text and "gone:2" not in page.text
    assert [(queue.name, queue.queued) for queue in page.context["status"].queues if queue.queued] == [
        ("short-trials", 1)
    ]
    client.post(f"/status/jobs/{failed.jobs.get().pk}/retry/")
    run_jobs()
    assert state_of(failed) == "done"


def test_progress_polls_until_the_run_ends_and_says_when_no_worker_runs(client):
    client.force_login(make_user("admin"))
    run = start(note, text="x")
    assert "No worker is running" in client.get(f"/runs/{run.pk}/progress/").text
    run_jobs()
    assert client.get(f"/runs/{run.pk}/progress/").headers["HX-Refresh"] == "true"
