"""Whom CODEOWNERS suggests for a finding."""

from functools import cached_property, lru_cache
from typing import NamedTuple

from django.contrib.auth.models import User

from flawdash.accounts.access import triagers_of
from flawdash.corpora.codeowners import Rule, owners_of, read_rules
from flawdash.corpora.models import CodeOwners
from flawdash.findings.models import ScanTally

_read_once = lru_cache(maxsize=16)(read_rules)


class Suggestion(NamedTuple):
    names: list[str]  # as the file has them, teams too
    users: list[User]  # those of them who can triage the corpus


class Suggestions:
    """For one corpus, and one request."""

    def __init__(self, corpus_id: int) -> None:
        self._corpus_id = corpus_id
        self._by_path: dict[str, Suggestion] = {}

    def of(self, path: str) -> Suggestion:
        if path not in self._by_path:
            names = owners_of(self._folder + path, self._rules) if self._rules else []
            users = (self._users.get(name.casefold()) for name in names)
            self._by_path[path] = Suggestion(names, list(dict.fromkeys(filter(None, users))))
        return self._by_path[path]

    @cached_property
    def _rules(self) -> list[Rule]:
        file = CodeOwners.objects.filter(corpus=self._corpus_id).first()
        return _read_once(file.service, file.text) if file else []

    @cached_property
    def _folder(self) -> str:
        tallies = ScanTally.objects.filter(scan__corpus=self._corpus_id, sets_state=True).order_by("-scan_id")
        return tallies.values_list("folder", flat=True).first() or ""

    @cached_property
    def _users(self) -> dict[str, User]:
        triagers = triagers_of(self._corpus_id)
        return {name.casefold(): user for user in triagers for name in (f"@{user.username}", user.username, user.email)}
