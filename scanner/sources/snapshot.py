"""A body of code at one moment: the files to scan, and what was skipped and why."""

import hashlib
from functools import cached_property

from msgspec import Struct

from scanner.model.results import Skip
from scanner.sources.decoding import decode_source

__all__ = ["Snapshot", "SourceFile", "decode_source"]


class SourceFile(Struct, frozen=True):
    path: str  # relative, with forward slashes
    data: bytes


class Snapshot(Struct, frozen=True, dict=True):
    files: tuple[SourceFile, ...]  # sorted by path
    skipped: tuple[Skip, ...] = ()
    codeowners: tuple[SourceFile, ...] = ()  # on their way to a dashboard; no scan reads them

    @cached_property
    def digest(self) -> str:
        """Of the files' paths and contents."""
        whole = hashlib.sha256()
        for file in self.files:
            whole.update(file.path.encode() + b"\0" + hashlib.sha256(file.data).digest())
        return whole.hexdigest()
