"""The three ways in for another scanner's report."""

import io
from types import SimpleNamespace

import pytest

from flawdash.cli import main, server
from flawdash.corpora.models import Corpus, Snapshot, Upload
from flawdash.scans.models import Scan
from tests.support.accounts import make_user
from tests.support.archives import zip_of
from tests.support.corpora import make_corpus
from tests.support.imports import APP, FIXTURES, real, report, result
from tests.support.jobs import run_jobs
from tests.support.judge_server import JudgeServer
from tests.support.shop import write_files


def file_of(data):
    file = io.BytesIO(data)
    file.name = "report.sarif"
    return file


@pytest.mark.slow
def test_the_command_imports_and_gates(api_as, live_server, monkeypatch, tmp_path, capsys):
    api, shop = api_as("triager"), write_files(tmp_path / "shop", APP)
    monkeypatch.setenv("FLAWDASH_TOKEN", api.token)
    monkeypatch.setattr(server, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda seconds: run_jobs()))

    def send(name, ref="main", path=shop, options=()):
        words = [str(FIXTURES / "reports" / f"{name}.sarif"), str(path), "--server", live_server.url, "--ref", ref]
        return main(["import", *words, "--fail-on", "high", "--no-cache", "--jobs", "1", *options])

    assert send("semgrep", path=write_files(tmp_path / "other", {"app.py": "x = 1\n"})) == 2
    assert ("which the source lacks" in capsys.readouterr().err, Corpus.objects.exists()) == (True, False)
    assert (send("semgrep"), "views.py:17: high CWE-78" in capsys.readouterr().out) == (1, True)
    assert (send("semgrep", "feature"), send("semgrep-failed-on-a-file", "feature")) == (0, 3)
    [finding] = api.get("findings", tool="Semgrep", severity="high").json()["items"]
    api.post(f"findings/{finding['id']}/decision", decision="false_positive", version=finding["version"])
    assert (send("semgrep"), finding["tools"], finding["rule"]) == (0, ["Semgrep"], "request-to-command")
    with JudgeServer() as model:
        assert (send("semgrep", options=[*model.arguments(), "--dry-run"]), model.requests) == (0, [])
        assert send("semgrep", options=[*model.arguments(), "--max-requests", "0"]) == 3
        assert send("semgrep", options=model.arguments()) == 0
    assert Corpus.objects.get().findings.get(pk=finding["id"]).latest.reported.opinion.agrees


def test_the_api_takes_sarif_for_a_snapshot(api_as):
    corpus = make_corpus(APP)
    api, snapshot = api_as("triager", corpus), corpus.snapshots.get().pk

    def send(data, **form):
        return api.upload(f"corpora/{corpus.pk}/scans/import", snapshot=snapshot, submission=file_of(data), **form)

    refused = send(report(result(line=900)))
    assert (refused.status_code, "line 900" in refused.json()["detail"], Scan.objects.exists()) == (400, True, False)
    first, second = send(real("bandit")).json(), send(real("bandit"), tool="bandit").json()
    run_jobs()
    scan = api.get(f"scans/{second['id']}").json()
    assert (first["tool"], scan["tool"], scan["status"], scan["findings"]) == ("Bandit", "Bandit", "complete", 6)
    assert corpus.findings.count() == 6
    assert len(api.get(f"scans/{second['id']}/report", format="sarif").json()["runs"][0]["results"]) == 6


def test_the_page_takes_a_report_with_its_source_or_for_the_stored_code(db, client):
    corpus = Corpus.objects.create(name="shop")
    client.force_login(make_user("triager", corpus))

    def send(data, files=None):
        form = {"report": file_of(data), **({"archive": zip_of(files)} if files else {})}
        page = client.post(f"/corpora/{corpus.pk}/import/", form)
        run_jobs()
        return client.get(page.url, follow=True).text if page.status_code == 302 else page.text

    assert "is not SARIF" in send(b"[]")
    assert "add the source that was scanned" in send(real("bandit"))
    assert "which the source lacks" in send(real("bandit"), {"app.py": "x = 1\n"})
    assert not (Snapshot.objects.exists() or Scan.objects.exists() or Upload.objects.exclude(report=None).exists())
    assert "Bandit reports 6 findings" in send(real("bandit"), APP)
    assert "It failed on 1 file" in send(real("semgrep-failed-on-a-file"))
    for address in ("/", "/scans/", "/compare/", "/findings/summary/", corpus.get_absolute_url()):
        assert client.get(address).status_code == 200
