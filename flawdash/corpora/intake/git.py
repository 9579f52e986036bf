"""One commit of a git repository. Nothing is checked out, so no hook, filter or submodule of it ever runs."""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from flawdash.corpora.intake.members import READ_BYTES, Member, tree_of
from flawdash.site import limits
from scanner.model.errors import InputError
from scanner.secrets import mask_text
from scanner.sources.snapshot import Snapshot

_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
_ONE_PACK = ("-c", "fetch.unpackLimit=1")  # so that what has arrived is quick to measure
_WATCH_SECONDS = 0.25
_UNREAD = {b"120000": "symbolic link", b"160000": "submodule"}
# The operator's own settings pass, since they hold the credentials and the proxy. No other variable of git's does.
_INHERITED = re.compile(r"GIT_(CONFIG_|SSL_|SSH)")


def read_commit(address: str, ref: str) -> tuple[Snapshot, str]:
    """The tree at a branch, tag or commit, and that commit's id."""
    with tempfile.TemporaryDirectory(prefix="flawdash-git-") as folder:
        repository = _Repository(Path(folder))
        repository.output("init", "--bare", "--quiet", "--template=")
        repository.output("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", address, ref)
        commit = repository.output("rev-parse", "FETCH_HEAD^{commit}").decode().strip()
        return tree_of(repository, unwrap=False), commit


class _Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._blobs: list[bytes] = []

    def members(self) -> Iterator[Member]:
        # Not `git archive`, with which a repository could hide its files by `export-ignore`.
        with self._git("ls-tree", "-r", "-l", "-z", "FETCH_HEAD") as git:
            assert git.stdout is not None
            for record in _records(git.stdout):
                details, _, name = record.partition(b"\t")
                mode, _, blob, size = details.split()
                self._blobs.append(blob)
                unread = _UNREAD.get(mode, "")
                yield Member(name.decode(errors="surrogateescape"), 0 if unread else int(size), unread)
            if git.wait():
                raise InputError("git could not list the commit's files")

    def read(self, wanted: Collection[int]) -> Iterator[tuple[int, bytes]]:
        with self._git("cat-file", "--batch") as git:
            assert git.stdin is not None and git.stdout is not None
            for position in sorted(wanted):
                git.stdin.write(self._blobs[position] + b"\n")
                git.stdin.flush()
                size = int(git.stdout.readline().split()[2])
                data = git.stdout.read(min(size, READ_BYTES))
                for left in range(size + 1 - len(data), 0, -limits.MIB):  # the rest, and a newline
                    git.stdout.read(min(left, limits.MIB))
                yield position, data

    def output(self, *words: str) -> bytes:
        with self._git(*words) as git:
            output, complaint = self._watch(git, words[0])
        if git.returncode:
            said = " ".join(complaint.decode(errors="replace").replace("fatal: ", "").split())
            raise InputError(f"git {words[0]} failed: {mask_text(said[:1000])}")
        return output

    def _watch(self, git: subprocess.Popen[bytes], command: str) -> tuple[bytes, bytes]:
        """Wait for git, which has no limit of its own on time or on what it downloads."""
        deadline, streams = time.monotonic() + limits.GIT_SECONDS, None
        while streams is None:
            if time.monotonic() > deadline:
                raise InputError(f"git {command} took more than {limits.GIT_SECONDS} seconds")
            with suppress(subprocess.TimeoutExpired):
                streams = git.communicate(timeout=_WATCH_SECONDS)
            if self._stored_bytes() > limits.GIT_BYTES:
                raise InputError(f"the commit is larger than the limit of {limits.GIT_BYTES // limits.MIB} MiB, packed")
        return streams

    def _stored_bytes(self) -> int:
        size = 0
        for file in self._folder.glob("objects/*/*"):
            with suppress(FileNotFoundError):  # git renames a pack once it is whole
                size += file.stat().st_size
        return size

    @contextmanager
    def _git(self, *words: str) -> Iterator[subprocess.Popen[bytes]]:
        try:
            git = subprocess.Popen(
                ["git", *_OPTIONS, *_ONE_PACK, *words],
                cwd=self._folder,
                env=_environment() | {"GIT_DIR": str(self._folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # with no terminal, ssh cannot prompt either
            )
        except FileNotFoundError:
            raise InputError("git is not installed where the worker runs") from None
        with git:
            try:
                yield git
            finally:
                if git.poll() is None and os.name == "posix":
                    os.killpg(git.pid, signal.SIGKILL)  # its transport helpers too
                git.kill()


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or _INHERITED.match(name)}
    return kept | {
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ASKPASS": "",
        "SSH_ASKPASS_REQUIRE": "never",
        "GCM_INTERACTIVE": "never",
        "LC_ALL": "C",
    }


def _records(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while block := stream.read(64 * 1024):
        *records, rest = (rest + block).split(b"\0")
        yield from records
