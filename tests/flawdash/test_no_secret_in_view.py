"""Whatever its format and wherever it is shown, no planted secret gets out."""

import json
import re
from html import unescape

import pytest

from flawdash.accounts.tokens import issue_token
from flawdash.api.models import Delivery, Webhook
from flawdash.cli import main
from flawdash.findings.models import Finding
from flawdash.judges.models import JudgeProfile, Text
from flawdash.judges.transcripts import _stored_texts
from flawdash.scans.services import start_scan
from flawdash.trials.starting import start_trial
from scanner.context.conceal import conceal_file
from scanner.scan.inputs import load_rules
from scanner.trials.plan import Arm, Settings
from tests.support.accounts import make_user
from tests.support.corpora import make_corpus
from tests.support.jobs import run_jobs
from tests.support.judge_server import Fault, JudgeServer, always, wrong_at_random
from tests.support.planted_secrets import leaked, planted
from tests.support.shop import write_files


@pytest.mark.parametrize("seed", range(12))
def test_in_no_file_as_it_is_shown(seed):
    files, secrets = planted(seed)
    shown = {path: conceal_file(path, files, files.get, load_rules()) for path in files}
    assert leaked(secrets, "\n".join(shown.values())) == []
    assert [text.count("\n") for text in shown.values()] == [text.count("\n") for text in files.values()]


@pytest.mark.parametrize("seed", range(3))
def test_in_no_prompt_and_no_report(seed, tmp_path, capsys):
    files, secrets = planted(seed)
    folder = str(write_files(tmp_path, files))
    scan = ["scan", folder, "--no-cache", "--jobs", "1", "--fail-on", "low", "--scope", "all"]
    with JudgeServer() as server:
        for pipeline in ("baseline", "anchor", "vote"):
            main([*scan, "--pipeline", pipeline, "--tight-schema", "--format", "json", *server.arguments()])
            main(["chunks", folder, "--pipeline", pipeline, "--scope", "all"])
    for name in ("text", "json", "sarif", "gitlab", "csv"):
        main([*scan, "--format", name])
    printed, sent = "".join(capsys.readouterr()), json.dumps([request.body for request in server.requests])
    assert "mysqldump -u root -p[masked-secret]" in printed
    assert "app:[masked-secret]@tcp" in sent
    assert leaked(secrets, printed + sent) == []


def test_in_no_cache(tmp_path, monkeypatch):
    files, secrets = planted(0)
    monkeypatch.setenv("FLAWDASH_HOME", str(home := tmp_path / "home"))
    scan = ["scan", str(write_files(tmp_path / "app", files)), "--jobs", "1"]
    with JudgeServer() as server:
        main(scan)
        main([*scan, *server.arguments()])
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file()).decode("latin-1")
    assert len(stored) > 50_000
    assert leaked([*secrets, "mysqldump"], stored) == []


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_on_no_page_and_in_no_export_answer_notice_or_transcript(client):
    files, secrets = planted(99)
    corpus, admin = make_corpus(files), make_user("admin")
    with JudgeServer(wrong_at_random(0.4)) as server, JudgeServer(always(Fault(200))) as receiver:
        Webhook.objects.create(url=receiver.base_url())
        JudgeProfile.objects.create(label="model", provider="openai", model="scripted", base_url=server.base_url())
        start_scan(corpus, judge="model")
        settings = Settings(arms=(Arm("model", "graph"),), samples=12, repeats=3, mutants=0, attribution_calls=12)
        start_trial(corpus, settings, {"model": server.spec()})
        run_jobs()
    client.force_login(admin)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(admin, 'CI')[1]}"
    outputs = crawled(client, "/findings/", "/scans/", "/trials/", "/unstable/", "/api/v1/findings")
    for kind in ("/source/", "/samples/1", "/export/", "/verdicts/", "/api/v1/findings"):
        assert any(kind in address for address in outputs), kind
    for pk in Finding.objects.values_list("pk", flat=True):
        outputs |= crawled(client, f"/api/v1/findings/{pk}")
    outputs["notices"] = json.dumps([delivery.payload for delivery in Delivery.objects.all()])
    outputs["transcripts"] = str(_stored_texts(corpus.pk, list(Text.objects.values_list("digest", flat=True))))
    assert "app.py" in outputs["notices"]
    assert "[masked-secret]" in outputs["transcripts"]
    assert {address: found for address, text in outputs.items() if (found := leaked(secrets, text))} == {}


def crawled(client, *addresses):
    pending, pages = list(addresses), {}
    while pending:
        if (address := pending.pop()) not in pages:
            response = client.get(address, follow=True)
            assert response.status_code == 200, address
            pages[address] = response.getvalue().decode()
            pending += re.findall(r'href="(/(?:findings|scans|trials|unstable|judge)[^"?#]*)', unescape(pages[address]))
    return pages
