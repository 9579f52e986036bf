"""Which ref and commit a folder is at: from the CI system, or else from git's own files. Git is never run."""

import json
import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from scanner.formats.json_input import dig, string

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_HEADS = "refs/heads/"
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
    git = _git_folder(folder)
    head = _first_line(git / "HEAD") if git else ""
    if _COMMIT.fullmatch(head):
        return Checkout(head, head)
    if not (git and head.startswith(f"ref: {_HEADS}")):
        return Checkout()
    ref = head.removeprefix("ref: ")
    commit = _first_line(git / ref)
    return Checkout(branch_name(ref), commit if _COMMIT.fullmatch(commit) else "")


def branch_name(ref: str) -> str:
    return ref.removeprefix(_HEADS)


def default_ref_of(folder: Path, ref: str) -> str:
    """The repository's default branch, as the CI system or the clone's origin names it. Failing both, a guess."""
    named = os.environ.get("CI_DEFAULT_BRANCH") or string(dig(_github_event(), "repository", "default_branch"))
    git = _git_folder(folder)
    origin = _first_line(git / "refs/remotes/origin/HEAD").partition("ref: refs/remotes/origin/")[2] if git else ""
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


def _git_folder(folder: Path) -> Path | None:
    if (root := _work_tree(folder)) is None:
        return None
    git = root / ".git"
    return root / _first_line(git).removeprefix("gitdir: ") if git.is_file() else git  # a work tree or a submodule


def _github_event() -> Any:
    try:
        return json.loads(Path(os.environ.get("GITHUB_EVENT_PATH", "")).read_bytes())
    except (OSError, ValueError):
        return None


def _first_set(*names: str) -> str:
    return next((os.environ[name] for name in names if os.environ.get(name)), "")


def _first_line(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.readline(1000).strip()
    except (OSError, ValueError):
        return ""
