import re
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from flawdash.accounts.models import ApiToken
from flawdash.api.root import api as root
from tests.support.accounts import make_user
from tests.support.archives import zip_of
from tests.support.corpora import make_corpus
from tests.support.jobs import run_jobs
from tests.support.small_shop import FILES, SECRET


def archive():
    return zip_of({f"shop-1.0/{name}": text for name, text in FILES.items()})


def test_from_an_upload_to_findings(api_as):
    api = api_as("triager")
    corpus = api.post("corpora", name="shop").json()["id"]
    upload = api.upload(f"corpora/{corpus}/snapshots", archive=archive(), commit="abc123").json()
    assert (upload["snapshot"], upload["progress"]["active"]) == (None, True)
    assert "still being unpacked" in api.post(f"corpora/{corpus}/scans").json()["detail"]
    run_jobs()
    snapshot = api.get(f"uploads/{upload['id']}").json()["snapshot"]
    assert (snapshot["file_count"], snapshot["ref"]) == (2, "main")
    scan = api.post(f"corpora/{corpus}/scans", snapshot=snapshot["id"]).json()
    assert (scan["status"], api.get(f"scans/{scan['id']}/report").status_code) == ("queued", 409)
    run_jobs()
    scan = api.get(f"scans/{scan['id']}").json()
    assert (scan["status"], scan["commit"], scan["progress"]["active"]) == ("complete", "abc123", False)
    everything = api.get("findings", corpus=corpus)
    assert (
        everything.json()["count"] == scan["findings"] == len(api.get(f"scans/{scan['id']}/report").json()["findings"])
    )
    assert SECRET not in everything.text
    assert api.get("findings", limit=1, offset=1).json()["items"] == everything.json()["items"][1:2]
    (injection,) = api.get("findings", cwe="CWE-89", severity="high-up").json()["items"]
    assert (injection["path"], injection["line"], injection["evidence"][0]["path"]) == ("store.py", 7, "app.py")


def test_a_decision_needs_the_version_that_was_read(api, scan):
    finding = api.get("findings").json()["items"][0]
    path, version = f"findings/{finding['id']}", finding["version"]
    decided = api.post(f"{path}/decision", decision="false_positive", reason="Behind a proxy.", version=version).json()
    assert (decided["decision"], decided["version"]) == ("false_positive", version + 1)
    assert api.post(f"{path}/decision", decision="confirmed", version=version).status_code == 409
    assert api.post(f"{path}/decision", decision="accepted", version=version + 1).status_code == 400
    assert api.post(f"{path}/comments", text="Checked.").status_code == 201
    assert [event["action"] for event in api.get(f"{path}/events").json()] == ["decided", "commented"]
    assert api.get(f"scans/{scan.pk}/dismissed").json() == {finding["fingerprint"]: "False positive: Behind a proxy."}


@pytest.mark.parametrize(("kind", "options", "ending"), [("scans", {}, "complete"), ("trials", {"repeats": 2}, "done")])
def test_a_run_is_cancelled_resumed_and_polled(api, corpus, kind, options, ending):
    path = f"{kind}/{api.post(f'corpora/{corpus.pk}/{kind}', **options).json()['id']}"
    assert api.post(f"{path}/resume").status_code == 409
    assert api.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert api.post(f"{path}/resume").json()["progress"]["active"]
    run_jobs()
    assert [run["status"] for run in api.get(kind, corpus=corpus.pk).json()["items"]] == [ending]
    assert api.get(f"{path}/report").json()["format"] == 1


def test_runs_of_any_scanner_are_imported(api, corpus, scan):
    sarif = api.get(f"scans/{scan.pk}/report", format="sarif").content
    runs = [SimpleUploadedFile(f"run-{n}.sarif", sarif) for n in range(3)]
    trial = api.upload(f"corpora/{corpus.pk}/trials/import", runs=runs, name="Nightly").json()
    run_jobs()
    assert api.get(f"trials/{trial['id']}/report").json()["arms"][0]["consistency"]["value"] == 1


def test_bad_input_is_refused_with_its_cause(api, corpus, scan):
    here, junk = f"corpora/{corpus.pk}", lambda: SimpleUploadedFile("junk", b"junk")
    theirs = make_corpus(name="other").snapshots.get().pk
    for response, status, cause in [
        (api.post("corpora", name="other"), 409, "already"),
        (api.post(f"{here}/scans", judge="openai/unknown"), 400, "no judge"),
        (api.post(f"{here}/scans", max_costs=1), 422, "max_costs"),
        (api.post(f"{here}/scans", snapshot=theirs), 400, "no snapshot"),
        (api.post(f"{here}/trials", repeats=10**9), 422, "repeats"),
        (api.upload(f"{here}/snapshots", archive=junk()), 400, "zip"),
        (api.upload(f"{here}/trials/import", runs=[junk(), junk()]), 400, "junk"),
        (api.upload(f"{here}/scans/import", snapshot=scan.snapshot_id, submission=junk()), 400, "nor a scan"),
        (api.get("findings", severity="dire"), 400, "severity"),
        (api.client.post(f"/api/v1/{here}/scans", "[" * 100_000, "application/json"), 400, "parse"),
    ]:
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


def test_an_upload_that_its_job_refuses_ends_with_the_cause(api, corpus):
    upload = api.upload(f"corpora/{corpus.pk}/snapshots", archive=zip_of({"logo.png": b"\0\0"})).json()
    run_jobs()
    upload = api.get(f"uploads/{upload['id']}").json()
    assert (upload["progress"]["active"], upload["snapshot"]) == (False, None) and "no source file" in upload["cause"]


def test_every_operation_checks_the_token_the_role_and_the_corpus(client, api, api_as, corpus, scan):
    trial = api.post(f"corpora/{corpus.pk}/trials").json()["id"]
    ids = {"corpus_id": corpus.pk, "scan_id": scan.pk, "trial_id": trial, "finding_id": corpus.findings.first().pk}
    ids["upload_id"] = api.upload(f"corpora/{corpus.pk}/snapshots", archive=archive()).json()["id"]
    viewer, outsider, revoked = api_as("viewer", corpus), api_as("triager"), api_as("admin")
    ApiToken.objects.latest("pk").delete()
    client.force_login(make_user("admin"))  # a cookie is no token
    bodies = {"decision": {"decision": "open", "version": 0}, "comments": {"text": "x"}, "close": {"version": 0}}
    bodies |= {name: {name: None, "version": 0} for name in ("owner", "severity")}
    ids |= {"format_name": "csv", "batch": uuid4()}
    for template, operations in root.get_openapi_schema()["paths"].items():
        path = template.format(**ids).removeprefix("/api/v1/")
        for method in operations:
            assert getattr(client, method)(f"/api/v1/{path}").status_code == 401
            assert getattr(revoked, method)(path).status_code == 401
            refused = method == "post" or path.endswith("bulk")
            assert getattr(viewer, method)(path).status_code in ((403,) if refused else (200, 409))
            if re.search("snapshots|import", path):
                response = outsider.upload(path, archive=archive(), runs=archive(), submission=archive(), snapshot=1)
            else:
                response = getattr(outsider, method)(path, **bodies.get(path.rpartition("/")[2], {}))
            if "_id}" in template:
                assert response.status_code == 404, path
            elif method == "get" and not re.search("judges|bulk|export", path):
                assert response.json() == {"count": 0, "items": []}


def test_listing_findings_takes_no_query_for_each(api, scan, django_assert_max_num_queries):
    with django_assert_max_num_queries(9):
        assert api.get("findings").json()["count"] >= 3


def test_the_reference_loads_from_this_host_alone(live_server, browse):
    page = browse(live_server.url)
    page.goto("/api/v1/docs")
    page.get_by_text("Upload Snapshot").click()
    page.get_by_text("Store a zip or a tar").wait_for()
