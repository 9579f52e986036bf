import os
import random
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from flawdash.corpora.intake.git import _Repository
from flawdash.corpora.locations import checked_git_address, checked_ref
from flawdash.corpora.models import Corpus
from flawdash.corpora.snapshots import masked_texts
from flawdash.corpora.sources import current_snapshot
from flawdash.scans.services import start_scan
from flawdash.site import limits
from scanner.model.errors import InputError
from tests.support.corpora import snapshot_paths
from tests.support.jobs import run_jobs

pytestmark = [pytest.mark.django_db, pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")]


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.test")
        plain = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(["git", *identity, *words], cwd=self.folder, text=True, env=plain).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.git("add", *files)
        self.git("commit", "-m", "Change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path, settings):
    settings.FOLDER_ROOTS = [tmp_path.resolve()]
    return Repository(tmp_path / "origin")


@pytest.fixture
def corpus(repository):
    return Corpus.objects.create(name="shop", source="git", location=repository.folder.as_uri())


def test_a_job_fetches_the_ref_and_records_its_commit(repository, corpus):
    first = repository.commit({"app.py": "x = 1\n"})
    repository.git("tag", "-a", "v1", "-m", "One")
    second = repository.commit({"app.py": "x = 2\n", "big.py": "#" * 3_000_000, "z \u00e9.py": "z = 1\n"})
    scans = [start_scan(corpus), start_scan(corpus, ref="v1"), start_scan(corpus, ref=first)]
    assert not corpus.snapshots.exists()
    run_jobs()
    for scan in scans:
        scan.refresh_from_db()
    assert [(scan.commit, masked_texts(scan.snapshot, ["app.py"])["app.py"]) for scan in scans] == [
        (second, "x = 2\n"),
        (first, "x = 1\n"),
        (first, "x = 1\n"),
    ]
    assert snapshot_paths(scans[0].snapshot) == ["app.py", "z \u00e9.py"]


def test_a_repository_cannot_hide_a_file_or_bring_links_and_submodules(repository, corpus):
    commit = repository.commit({"app.py": "x = 1\n"})
    (repository.folder / "link.py").symlink_to("app.py")
    repository.git("add", "link.py")
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{commit},library")
    repository.commit({".gitattributes": "app.py export-ignore\n"})
    snapshot = current_snapshot(corpus)
    assert snapshot_paths(snapshot) == ["app.py"]
    assert [skip[:2] for skip in snapshot.skipped] == [("library", "submodule"), ("link.py", "symbolic link")]


def test_no_hook_runs(repository, corpus, tmp_path, monkeypatch):
    repository.commit({"app.py": "x = 1\n"})
    hook, mark = tmp_path / "hooks" / "reference-transaction", tmp_path / "ran"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch '{mark}'\n")
    hook.chmod(0o755)
    (tmp_path / "gitconfig").write_text(f"[core]\nhooksPath = {hook.parent}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    (tmp_path / "bare").mkdir()
    bare = _Repository(tmp_path / "bare")
    bare.output("init", "--bare")
    bare.output("fetch", str(repository.folder), "main:refs/heads/fetched")
    assert not mark.exists()
    subprocess.run(["git", "branch", "other", "fetched"], cwd=tmp_path / "bare", check=True)
    assert mark.exists()


def test_a_fetch_past_the_size_limit_is_refused(repository, corpus, monkeypatch):
    monkeypatch.setattr(limits, "GIT_BYTES", limits.MIB)
    repository.commit({"app.py": "x = 1\n", "packs_well.txt": "a" * 3 * limits.MIB})
    assert snapshot_paths(current_snapshot(corpus)) == ["app.py"]
    repository.commit({"noise.txt": random.Random(0).randbytes(2 * limits.MIB).hex()})
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        current_snapshot(corpus)


def test_an_unknown_ref_is_named(repository, corpus):
    repository.commit({"app.py": "x = 1\n"})
    with pytest.raises(InputError, match="find remote ref absent"):
        current_snapshot(corpus, "absent")


def test_a_server_that_wants_a_password_gets_no_prompt(monkeypatch):
    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        corpus = Corpus(source="git", location=f"http://127.0.0.1:{server.server_port}/shop.git")
        with pytest.raises(InputError, match="terminal prompts disabled"):
            current_snapshot(corpus)
        server.shutdown()


@pytest.mark.parametrize(
    "address",
    [
        "https://git.example.test/team/shop.git",
        "git@git.example.test:team/shop.git",
        "ssh://git@git.example.test:22/shop",
    ],
)
def test_ordinary_addresses_pass_the_check(address):
    assert checked_git_address(address) == address


@pytest.mark.parametrize(
    "address",
    [
        "ext::true",
        "--upload-pack=true",
        "ssh://-oProxyCommand=true/x",
        "/",
        "file:///",
        "https://me:token@git.example.test/x",
        "https://[x",
        "",
    ],
)
def test_other_addresses_fail_the_check(address, repository):
    with pytest.raises(InputError):
        checked_git_address(address)


@pytest.mark.parametrize("ref", ["-x", "a:b", "+main", "a..b", "a b", "*", "a\0", "", "x" * 201])
def test_a_ref_is_only_a_name(ref):
    with pytest.raises(InputError):
        checked_ref(ref)
