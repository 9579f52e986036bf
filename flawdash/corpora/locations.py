"""Checks on where a corpus comes from. They run when it is added, and again at each read."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings

from scanner.model.errors import InputError

_NETWORK_ADDRESS = re.compile(r"(?:https?|ssh|git)://\w\S*|\w[\w.-]*@\w[\w.-]*:[\w/~.]\S*")
_BAD_IN_REF = re.compile(r"^[-+/]|[ ~^:?*\[\\]|\.\.|@\{")
_REF_CHARACTERS = 200


def checked_folder(location: str) -> Path:
    """The folder's real path, links resolved, provided that it lies under a configured root."""
    if not settings.FOLDER_ROOTS:
        raise InputError("server folders are switched off: set FLAWDASH_FOLDER_ROOTS to the folders that may be read")
    try:
        folder = Path(location).expanduser()
        resolved = folder.resolve() if folder.is_absolute() else None
    except (OSError, RuntimeError, ValueError):
        resolved = None
    if resolved is None or not any(resolved.is_relative_to(root) for root in settings.FOLDER_ROOTS):
        raise InputError(f"give the full path of a folder under {' or '.join(map(str, settings.FOLDER_ROOTS))}")
    if not os.path.isdir(resolved):  # noqa: PTH112 (`Path.is_dir` raises on a name that is too long)
        raise InputError(f"{location} is not a folder on this machine")
    return resolved


def checked_git_address(address: str) -> str:
    if address.startswith(("/", "file://")):
        return str(checked_folder(unquote(address.removeprefix("file://")) if address[0] == "f" else address))
    if not _NETWORK_ADDRESS.fullmatch(address) or not address.isprintable():
        raise InputError("a git address looks like https://host/team/shop.git or git@host:team/shop.git")
    try:
        parts = urlsplit(address)
    except ValueError:
        raise InputError("the git address is not a valid URL") from None
    if parts.password is not None or (parts.username and parts.scheme.startswith("http")):
        raise InputError("the git address may hold no password or token: give the workers an SSH key or a .netrc")
    return address


def checked_ref(ref: str) -> str:
    """A branch, tag or commit. `refs/heads/main`, as CI systems write it, is `main`."""
    ref = ref.strip().removeprefix("refs/heads/")
    if not ref or len(ref) > _REF_CHARACTERS or not ref.isprintable() or _BAD_IN_REF.search(ref):
        raise InputError(f"{ref[:_REF_CHARACTERS]!r} is not the name of a branch, a tag or a commit")
    return ref


def checked_commit(commit: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{4,64}|", commit.strip()):
        raise InputError("a commit is 4 to 64 hexadecimal digits")
    return commit.strip().lower()
