"""Reading settings from the environment, with errors that name the variable."""

import math
import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import dj_database_url

from scanner.model.errors import InputError


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def choice(name: str, default: str, *others: str) -> str:
    value = text(name, default).lower()
    if value not in (default, *others):
        raise InputError(f"{name} must be one of {', '.join((default, *others))}, not {value!r}")
    return value


def positive(name: str, default: float) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise InputError(f"{name} must be a number above zero, not {text(name)!r}")
    return value


def count(name: str, default: int) -> int:
    return math.ceil(positive(name, default))


def folders(name: str) -> list[Path]:
    return [Path(part).expanduser().resolve() for part in text(name).split(os.pathsep) if part]


def address(name: str, *schemes: str) -> SplitResult | None:
    if not text(name):
        return None
    try:
        parts = urlsplit(text(name))
        parts.port  # noqa: B018 (raises on a port that is no number)
    except ValueError:
        parts = None
    if parts is None or parts.scheme not in schemes or not (parts.hostname or parts.scheme == "unix"):
        # The value is not repeated: it may hold a password.
        raise InputError(f"{name} must be an address that starts with {' or '.join(f'{s}://' for s in schemes)}")
    return parts


def database(home: Path) -> dict[str, Any]:
    """`DATABASE_URL`, or else SQLite in the home folder."""
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "flawdash.sqlite3"}
    if url := text("DATABASE_URL"):
        if url.partition("://")[0] not in ("postgres", "postgresql", "sqlite"):
            raise InputError("DATABASE_URL must start with postgresql:// or sqlite://")
        try:
            config = dict(dj_database_url.parse(url))
        except ValueError:
            raise InputError("DATABASE_URL is not a valid address; percent-encode its password") from None
    if config["ENGINE"].endswith("sqlite3"):
        # IMMEDIATE makes writers queue up; a reader that turned into a writer would fail at once instead.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
        options = {"transaction_mode": "IMMEDIATE", "timeout": 120, "init_command": pragmas}
    else:
        options = {"connect_timeout": 10}
    return config | {"OPTIONS": options | config.get("OPTIONS", {}), "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def prepare_home(home: Path) -> Path:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create {home}: {error.strerror}. Set FLAWDASH_HOME to a writable folder") from None
    return home


def secret_key(home: Path) -> str:
    """`FLAWDASH_SECRET_KEY`, or else a random key that this installation makes once and keeps."""
    if configured := text("FLAWDASH_SECRET_KEY"):
        return configured
    kept = home / "secret-key"
    try:
        if not kept.exists() or not kept.stat().st_size:
            draft = home / f"secret-key.{os.getpid()}"
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            draft.replace(kept)
        return kept.read_text()
    except OSError as error:
        raise InputError(f"cannot keep a secret key in {home}: {error.strerror}. Set FLAWDASH_SECRET_KEY") from None
