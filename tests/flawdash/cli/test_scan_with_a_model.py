import json
from argparse import ArgumentParser

import pytest

from flawdash.cli import main
from flawdash.cli.judge_options import add_judge_options, judge_spec
from scanner.judges import estimate
from tests.support.judge_server import CLEAN, PROVIDERS, Fault, JudgeServer, Reply, always, finding, flaky, reporting
from tests.support.small_shop import SECRET, write_shop

KEY = "test-key-" + "k" * 20


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAWDASH_HOME", str(tmp_path / "home"))
    for provider in PROVIDERS:
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    return write_shop(tmp_path / "shop")


@pytest.fixture
def server():
    with JudgeServer() as server:
        yield server


@pytest.fixture
def scan(shop, server, capsys):
    def run(*options, provider="openai"):
        server.requests.clear()
        code = main(["scan", str(shop), "--jobs", "1", "--format", "json", *server.arguments(provider), *options])
        output, run.errors = capsys.readouterr()
        return code, json.loads(output) if output else None

    return run


def flaws(report):
    return {(found["path"], found["symbol"], found["family"]) for found in report["findings"]}


def test_reports_the_flaws_the_vote_and_an_unknown_cost(scan, server):
    code, report = scan()
    assert (code, report["models"], report["usage"]["cost"]) == (0, ["scripted-1"], None)
    assert flaws(report) == {
        ("app.py", "ping", "injection"),
        ("app.py", "<module>", "secrets"),
        ("store.py", "find_items", "injection"),
        ("store.py", "password_hash", "crypto"),
    }
    assert report["usage"]["requests"] == len(server.requests)
    assert report["vote"]["requests"] == len(server.requests) - report["chunks"]["total"] > 0


@pytest.mark.parametrize("pipeline", ["baseline", "vote"])
def test_no_secret_or_comment_is_sent_and_no_key_is_kept(scan, server, tmp_path, pipeline):
    _, report = scan("--pipeline", pipeline)
    sent = json.dumps([request.body for request in server.requests])
    assert "DATABASE_PASSWORD" in sent
    assert SECRET not in sent
    assert "audited" not in sent
    kept = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert KEY not in json.dumps(report) + scan.errors + kept.decode("latin-1")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_server_that_fails_three_requests_in_ten_changes_no_finding(scan, server, provider):
    _, healthy = scan("--no-cache", provider=provider)
    server.script = flaky(rate=0.3, seed=1)
    code, report = scan("--no-cache", provider=provider)
    assert (code, report["findings"], report["contested"]) == (0, healthy["findings"], healthy["contested"])
    assert report["usage"]["requests"] > healthy["usage"]["requests"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_garbage_is_incomplete_and_never_clean(scan, server, provider):
    server.script = always(Reply("Looks fine to me!"))
    code, report = scan(provider=provider)
    assert (code, report["complete"]) == (3, False)
    assert [chunk["outcome"] for chunk in report["chunks"]["unjudged"]] == ["unparseable"] * report["chunks"]["total"]
    code, sarif = scan("--format", "sarif", provider=provider)
    assert (code, sarif["runs"][0]["invocations"][0]["executionSuccessful"]) == (3, False)


def test_a_rescan_sends_only_what_is_new(scan, server, shop):
    _, first = scan("--scope", "all")
    _, again = scan("--scope", "all")
    assert (server.requests, again["findings"]) == ([], first["findings"])
    for path in shop.iterdir():
        path.write_text(
            f"# A new comment.\ndef double_{path.stem}(number):\n    return 2 * number\n\n\n{path.read_text()}"
        )
    assert (flaws(scan()[1]), server.requests) == (flaws(first), [])
    _, edited = scan("--scope", "all")
    assert sorted(request.reviewed_lines[0] for request in server.requests) == [
        "def double_app(number):",
        "def double_store(number):",
    ]
    assert flaws(edited) == flaws(first)


def test_a_scan_that_ran_out_of_budget_resumes_and_pays_for_nothing_twice(scan, server):
    _, whole = scan("--no-cache")
    code, report = scan("--max-requests", "5")
    assert (code, len(server.requests), "budget of 5 requests" in report["stopped"]) == (3, 5, True)
    code, report = scan()
    assert (code, report["findings"], len(server.requests)) == (0, whole["findings"], whole["usage"]["requests"] - 5)


def test_a_dry_run_sends_nothing_and_foretells_the_run(scan, server):
    prices = ("--price-in", "3", "--price-out", "15")
    assert scan("--dry-run")[1]["cost"] is None
    code, expected = scan("--dry-run", *prices)
    assert (code, expected["files"], server.requests) == (0, 2, [])
    usage = scan(*prices)[1]["usage"]
    assert expected["requests"] <= usage["requests"] <= expected["most_requests"]
    assert expected["tokens_in"] / expected["requests"] == pytest.approx(
        usage["tokens_in"] / usage["requests"], rel=0.1
    )
    assert usage["cost"] == pytest.approx((3 * usage["tokens_in"] + 15 * usage["tokens_out"]) / 1e6)
    assert scan("--dry-run")[1]["requests"] == 0


def test_a_large_paid_run_does_not_start_without_a_limit(scan, server, monkeypatch):
    monkeypatch.setattr(estimate, "MOST_REQUESTS_WITHOUT_LIMIT", 3)
    prices = ("--price-in", "3", "--price-out", "15")
    assert (scan(*prices)[0], server.requests, "--max-cost" in scan.errors) == (2, [], True)
    assert scan(*prices, "--max-cost", "10")[0] == 0


def test_a_cost_limit_needs_prices(scan, server):
    assert (scan("--max-cost", "1")[0], server.requests, "--price-in" in scan.errors) == (2, [], True)


def test_a_bad_key_ends_the_scan_at_once(scan, server):
    server.script = always(Fault(401, f"Incorrect API key provided: {KEY}"))
    assert (scan("--concurrency", "1")[0], len(server.requests)) == (2, 1)
    assert "OPENAI_API_KEY" in scan.errors
    assert KEY not in scan.errors


def test_the_address_may_come_from_the_environment(monkeypatch):
    parser = ArgumentParser()
    add_judge_options(parser)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1/")
    assert judge_spec(parser.parse_args(["--judge", "anthropic/m"])).address == "http://127.0.0.1:1"


def test_the_analysis_is_reported_though_the_budget_allows_no_request(scan):
    code, report = scan("--max-requests", "0")
    assert (code, len(flaws(report))) == (3, 4)


def test_a_budget_below_the_cost_of_one_request_says_what_to_change(scan, server):
    code, report = scan("--max-cost", "0.01", "--price-in", "3", "--price-out", "15")
    assert (code, server.requests) == (3, [])
    assert "--max-tokens" in report["stopped"]


@pytest.mark.parametrize(
    ("script", "pipeline", "disputed"),
    [
        (always(CLEAN), "vote", True),
        (always(CLEAN), "baseline", True),
        (lambda request: reporting(*(finding(line, 89, "low") for line in request.reviewed_lines[-1:])), "vote", None),
        (always(Reply("", "refusal")), "vote", False),
        (always(Fault(500, headers={"x-should-retry": "false"})), "anchor", False),
    ],
)
def test_no_model_takes_a_finding_from_the_analysis(scan, shop, server, capsys, script, pipeline, disputed):
    def essentials(report):
        return {(f["fingerprint"], f["cwe"], f["severity"], f["flow_hash"]) for f in report["findings"]}

    main(["scan", str(shop), "--jobs", "1", "--format", "json"])
    alone = json.loads(capsys.readouterr().out)
    server.script = script
    code, report = scan("--fail-on", "high", "--pipeline", pipeline)
    assert code != 0
    assert essentials(report) >= essentials(alone) != set()
    if disputed is not None:
        assert {bool(f["dispute"]) for f in report["findings"] if f["family"] != "secrets"} == {disputed}
    _, sarif = scan("--format", "sarif", "--pipeline", pipeline)
    assert sum(result["level"] != "none" for result in sarif["runs"][0]["results"]) == len(report["findings"])


@pytest.mark.parametrize("scope", ["findings", "risky"])
def test_chunks_prints_what_a_scan_sends_first(scan, shop, server, capsys, scope):
    _, report = scan("--scope", scope, "--pipeline", "graph")
    main(["chunks", str(shop), "--jobs", "1", "--format", "json", "--scope", scope])
    printed = [
        chunk["prompt"].partition("BEGIN MATERIAL")[2] for chunk in json.loads(capsys.readouterr().out)["chunks"]
    ]
    assert sorted(printed) == sorted(request.prompt.partition("BEGIN MATERIAL")[2] for request in server.requests)
    assert report["reviewed"]["scope"] == scope
    assert 0 < report["reviewed"]["share"] == round(report["reviewed"]["lines"] / report["reviewed"]["of_lines"], 4)


def test_each_finding_gets_one_opinion_which_sorts_it(scan, server):
    def script(request):
        if "claims (CWE-89)" in request.prompt:
            return reporting(finding("cursor.execute(", 564, reason="The name is pasted in."))
        return Reply(json.dumps({"analysis": "It is checked before.", "findings": []}))

    server.script = script
    _, report = scan("--scope", "findings")
    opinions = [(found["symbol"], found["opinion"]) for found in report["findings"] if found["family"] != "secrets"]
    assert opinions == [
        ("find_items", {"agrees": True, "reason": "The name is pasted in."}),
        ("ping", {"agrees": False, "reason": "It is checked before."}),
        ("password_hash", {"agrees": False, "reason": "It is checked before."}),
    ]
    assert len(server.requests) == 3
