import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from flawdash.corpora.models import Content, Corpus, LabelFile, Upload, UploadPart
from flawdash.corpora.snapshots import latest_snapshot, load_snapshot, masked_texts, store_snapshot
from flawdash.queue import runs
from flawdash.scans import uploads
from flawdash.scans.models import Scan
from flawdash.scans.services import start_scan
from flawdash.site import limits
from tests.support.accounts import make_user
from tests.support.archives import tar_of, zip_of
from tests.support.corpora import make_corpus, snapshot_paths, tree_of
from tests.support.jobs import run_jobs
from tests.support.sample_code import shop

pytestmark = pytest.mark.django_db

NEW = {"name": "shop", "default_ref": "main"}
SETTINGS = NEW | {"judge": "builtin"}


@pytest.fixture
def admin(client):
    client.force_login(make_user("admin"))
    return client


def errors(response):
    return " ".join(error for listed in response.context["form"].errors.values() for error in listed)


def test_a_triager_uploads_code_and_a_job_unpacks_and_scans_it(client, monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 100)
    client.force_login(make_user("triager"))
    page = client.post("/corpora/add/", NEW | {"archive": zip_of(shop()), "scan_now": "on"}).url
    assert "being unpacked" in client.get(page).text and not Content.objects.exists()
    run_jobs()
    assert "part0.py" in client.get(page, follow=True).text
    assert "The last scan of main" in client.get(Corpus.objects.get().get_absolute_url()).text
    assert not UploadPart.objects.exists()


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (SimpleUploadedFile("a.zip", b"PK\x03\x04 cut"), "damaged"),
        (SimpleUploadedFile("a.tar", b"no archive"), "damaged"),
        (zip_of({"a.py": "x = 1", "b.bin": bytes(2000)}), "it is larger than the limit"),
    ],
)
def test_what_is_plainly_wrong_is_refused_at_once_and_leaves_no_corpus_behind(admin, archive, cause, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    assert cause in errors(admin.post("/corpora/add/", NEW | {"archive": archive}))
    assert not Corpus.objects.exists()


def test_what_only_unpacking_shows_is_refused_by_the_job(admin):
    page = admin.post("/corpora/add/", NEW | {"archive": tar_of({"logo.png": b"\0\0"}), "scan_now": "on"}).url
    run_jobs()
    assert "no source file" in admin.get(page).text and "Upload another archive" in admin.get(page).text
    assert "stored no code" in admin.get(Corpus.objects.get().get_absolute_url()).text
    assert not UploadPart.objects.exists() and not Scan.objects.exists()


def test_an_upload_is_kept_though_its_scan_cannot_start(admin):
    corpus = make_corpus(judge="retired")
    page = admin.post(f"/corpora/{corpus.pk}/upload/", {"archive": zip_of(shop()), "scan_now": "on"}).url
    run_jobs()
    assert "Stored 2 files" in admin.get(page).text and "has no judge" in admin.get(page).text


def test_an_old_archive_is_forgotten_unless_it_still_waits_for_a_worker():
    corpus, user = make_corpus(), make_user("admin")
    waiting, halted, cut_off = (uploads.start_upload(corpus, zip_of(shop()), user) for _ in range(3))
    runs.cancel(halted.run)
    Upload.objects.filter(pk=cut_off.pk).update(run=None)
    uploads.forget_abandoned_uploads()
    assert UploadPart.objects.count() == 3
    Upload.objects.update(created_at=timezone.now() - uploads.ABANDONED_AFTER)
    uploads.forget_abandoned_uploads()
    assert UploadPart.objects.get().upload == waiting


def test_an_oversized_upload_is_refused_unread(admin, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 100)
    response = admin.post("/corpora/add/", NEW | {"archive": zip_of(shop())})
    assert (response.status_code, "larger than the limit" in response.text) == (413, True)


def test_new_code_for_a_branch_shares_unchanged_files(admin):
    corpus = make_corpus(shop())
    upload = {
        "archive": tar_of(shop() | {"new.py": "x = 1\n"}),
        "ref": "refs/heads/topic",
        "commit": "ABC123",
        "scan_now": "on",
    }
    admin.post(f"/corpora/{corpus.pk}/upload/", upload)
    run_jobs()
    assert Scan.objects.values_list("ref", "commit").get() == ("topic", "abc123")
    assert "new.py" not in snapshot_paths(latest_snapshot(corpus))
    assert Content.objects.count() == 3


def test_a_snapshot_comes_back_as_it_went_in_and_going_back_makes_it_the_latest():
    tree, corpus = tree_of(shop() | {"a.min.js": "a()", "caf\u00e9.py": "s = '\u00e9'\r\n"}), make_corpus()
    first = store_snapshot(corpus, tree)
    store_snapshot(corpus, tree_of(shop()))
    assert store_snapshot(corpus, tree) == first == latest_snapshot(corpus)
    assert load_snapshot(first) == tree
    assert masked_texts(first, ["caf\u00e9.py", "absent\0.py"]) == {"caf\u00e9.py": "s = '\u00e9'\n"}


@pytest.mark.parametrize("source", ["folder", "git"])
def test_only_an_admin_names_a_folder_or_a_git_address(client, source, settings, tmp_path):
    settings.FOLDER_ROOTS = [tmp_path]
    corpus = make_corpus(source=source, location="unchanged")
    client.force_login(make_user("triager", corpus))
    assert client.post(f"/corpora/add/?source={source}", NEW | {"location": tmp_path}).status_code == 403
    client.post(f"/corpora/{corpus.pk}/settings/", {"name": "renamed", "location": tmp_path, "rescan_hours": 1})
    assert Corpus.objects.values_list("name", "location", "rescan_hours").get() == ("renamed", "unchanged", None)


def test_a_server_folder_must_lie_under_a_root(admin, settings, tmp_path):
    root, outside = tmp_path / "code", tmp_path / "code-private"
    for folder in (root / "shop", outside):
        folder.mkdir(parents=True)
        (folder / "app.py").write_text("x = 1\n")
    (root / "link").symlink_to(outside)

    def add(location):
        return admin.post("/corpora/add/?source=folder", NEW | {"location": location})

    assert "switched off" in errors(add(root / "shop"))
    settings.FOLDER_ROOTS = [root.resolve()]
    for location in (outside, root / "link", root / ".." / "code-private", "shop"):
        assert "full path of a folder under" in errors(add(location))
    assert "not a folder" in errors(add(root / "absent"))
    add(root / "shop")
    (root / "shop" / "later.py").write_text("y = 2\n")
    admin.post("/scans/new/", {"corpus": Corpus.objects.get().pk})
    assert latest_snapshot(Corpus.objects.get()) is None
    run_jobs()
    assert snapshot_paths(Scan.objects.get().snapshot) == ["app.py", "later.py"]


def test_the_server_reads_a_folder_for_workers_that_may_not_see_it(admin, settings, tmp_path):
    settings.FOLDER_ROOTS, settings.REDIS_URL = [tmp_path.resolve()], f"unix://{tmp_path}/unused"
    (tmp_path / "app.py").write_text("x = 1\n")
    admin.post("/corpora/add/?source=folder", NEW | {"location": tmp_path})
    scan = start_scan(Corpus.objects.get())
    (tmp_path / "app.py").unlink()
    run_jobs()
    assert scan.result().scanned == ("app.py",)


def test_settings_are_stored_and_labels_can_be_removed(admin):
    corpus, data = make_corpus(shop()), b"path;line;cwe;flawed\r\npart0.py;12;CWE-89;yes\r\n"
    url = f"/corpora/{corpus.pk}/settings/"
    given = {
        "excludes": "docs/\r\n\r\n *.html \r\n",
        "labels": SimpleUploadedFile("labels.csv", data),
        "rescan_hours": 6,
    }
    assert admin.post(url, SETTINGS | given).status_code == 302
    assert Corpus.objects.values_list("excludes", "rescan_hours").get() == (["docs/", "*.html"], 6)
    assert bytes(LabelFile.objects.get().data) == data
    assert "docs/\n*.html</textarea>" in admin.get(url).text
    admin.post(url, SETTINGS | {"remove_labels": "on", "excludes": ""})
    assert not LabelFile.objects.exists() and Corpus.objects.get().excludes == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"rules": "[[sink"}, "ules"),
        ({"labels": SimpleUploadedFile("labels.csv", b"path,line,cwe,flawed\na.py,1,89,perhaps\n")}, "perhaps"),
        ({"default_ref": "a b"}, "not the name of a branch"),
        ({"excludes": "x\n" * 500}, "at most"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(admin, given, cause):
    assert cause in errors(admin.post(f"/corpora/{make_corpus().pk}/settings/", SETTINGS | given))


def test_names_stay_text(admin):
    name = "<img src=x onerror=alert(1)>"
    files = {f"{name}.py": shop()["part0.py"], f"{name}.min.js": "a()"}
    admin.post("/corpora/add/", NEW | {"name": name, "archive": zip_of(files), "scan_now": "on"})
    run_jobs()
    corpus, scan = Corpus.objects.get().get_absolute_url(), Scan.objects.get().get_absolute_url()
    for url in (
        "/corpora/",
        "/scans/",
        corpus,
        f"{corpus}delete/",
        scan,
        f"{scan}raw/",
        f"{scan}skipped/",
        f"{scan}verdicts/",
    ):
        page = admin.get(url)
        assert "&lt;img src=x" in page.text and "<img src=x" not in page.text, url
        assert "script-src 'self';" in page.headers["Content-Security-Policy"]


def test_deleting_needs_the_name(admin):
    url = f"/corpora/{make_corpus().pk}/delete/"
    assert "nothing was deleted" in admin.post(url, {"name": "shoop"}).text
    scan = start_scan(Corpus.objects.get())
    assert "Waiting for a worker" in admin.post(url, {"name": "shop"}, follow=True).text
    assert Scan.objects.get(pk=scan.pk).status == "cancelled"
    run_jobs()
    assert not Corpus.objects.exists()
    assert "Deletion of" not in admin.get("/corpora/").text
