"""Which ref and commit a folder is at: from the CI system, or else from git's own files. Git is never run."""

import json
import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from scanner.formats.json_input import dig, string

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_HEADS, _ORIGIN = "refs/heads/", "refs/remotes/origin/"
# On these GitHub names the default branch, whatever code the job has checked out.
_EVENTS_OF_OTHER_CODE = ("pull_request_target", "workflow_run", "issue_comment")


class Checkout(Struct, frozen=True):
    ref: str = ""  # empty where nothing tells
    commit: str = ""


def checkout_of(folder: Path) -> Checkout:
    if os.environ.get("GITHUB_EVENT_NAME") in _EVENTS_OF_OTHER_CODE:
        return Checkout()
    # A pull request goes by its number. Its branch, in a fork, may well be named "main", and so may a tag.
    tag = os.environ.get("CI_COMMIT_TAG")
    ref = _first_set("GITHUB_REF", "CI_MERGE_REQUEST_REF_PATH") or (f"refs/tags/{tag}" if tag else "")
    if ref := ref or _first_set("CI_COMMIT_REF_NAME"):
        return Checkout(branch_name(ref), _first_set("GITHUB_SHA", "CI_COMMIT_SHA"))
    ref, commit = _followed(folder, "HEAD")
    if ref == "HEAD":
        return Checkout(commit, commit)
    return Checkout(branch_name(ref), commit) if ref.startswith(_HEADS) else Checkout()


def branch_name(ref: str) -> str:
    return ref.removeprefix(_HEADS)


def default_ref_of(folder: Path, ref: str) -> str:
    """The repository's default branch, as the CI system or the clone's origin names it. Failing both, a guess."""
    named = os.environ.get("CI_DEFAULT_BRANCH") or string(dig(_github_event(), "repository", "default_branch"))
    target, _ = _followed(folder, f"{_ORIGIN}HEAD")
    origin = "" if target.endswith("/HEAD") else target.removeprefix(_ORIGIN)
    return named or origin or _first_set("GITHUB_BASE_REF") or (ref if ref in ("master", "trunk") else "main")


def folder_in_repository(path: Path) -> str:
    """What a path of the scan lacks to start at the repository's root: "" or "services/shop/"."""
    folder = (path if path.is_dir() else path.parent).resolve()
    workspace = _first_set("GITHUB_WORKSPACE", "CI_PROJECT_DIR")  # a checkout made without git has no .git
    root = _work_tree(folder) or (Path(workspace).resolve() if workspace else folder)
    return f"{folder.relative_to(root).as_posix()}/" if root in folder.parents else ""


def _work_tree(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def _followed(folder: Path, name: str) -> tuple[str, str]:
    """The ref that `name` leads to, and its commit. Each is empty where the repository does not tell."""
    if (root := _work_tree(folder)) is None:
        return "", ""
    from dulwich.refs import Ref
    from dulwich.repo import Repo

    try:
        with Repo(root, bare=False) as repo:
            chain, object_id = repo.refs.follow(Ref(name.encode()))
    except Exception:  # dulwich names no error for a damaged repository
        return "", ""
    commit = (object_id or b"").decode(errors="replace")
    return chain[-1].decode(errors="replace"), commit if _COMMIT.fullmatch(commit) else ""


def _github_event() -> Any:
    try:
        return json.loads(Path(os.environ.get("GITHUB_EVENT_PATH", "")).read_bytes())
    except (OSError, ValueError):
        return None


def _first_set(*names: str) -> str:
    return next((os.environ[name] for name in names if os.environ.get(name)), "")
