"""Which language a file is in, and whether it is a test."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Generic, TypeVar

_TEST_FOLDERS = r"(?:^|/)(?:tests?|__tests__|__mocks__|e2e|testdata|unit_?tests|(?:functional|integration)[-_]tests)/"


class FileType:
    """How the files of one language are told from others, before any is parsed."""

    name = ""
    extensions = ""  # with blanks between them
    interpreters = ""  # a pattern for the programs that a `#!` line may name
    test_paths = ""  # a pattern, for what lies outside the usual folders of tests
    deployed_paths = ""  # a pattern, for what a build or a framework deploys by its place, whatever its name
    generated_endings: tuple[str, ...] = ()
    built_extensions = ""  # of what a build makes of its files, besides a copy

    def claims(self, path: str, data: bytes) -> bool:
        """Whether a file is in this language, though its extension does not say so."""
        return False

    def may_claim(self, path: str) -> bool:
        """Whether `claims` needs all of the file's data, and not only its start."""
        return False

    def is_application(self, path: str, data: bytes) -> bool:
        """Whether the file is an application's code, and not its settings or tooling."""
        return True

    def skip_reason(self, path: str, data: bytes) -> str | None:
        """Why a file of this language is not the project's own source."""
        return None


T = TypeVar("T", bound=FileType, covariant=True)


class FileTypes(Generic[T]):
    def __init__(self, types: Sequence[T]) -> None:
        self.all = types
        self._by_extension = {extension: each for each in types for extension in each.extensions.split()}
        tests = re.compile("|".join([_TEST_FOLDERS, *(each.test_paths for each in types if each.test_paths)]))
        self._deployed = re.compile("|".join([r"\Z", *(each.deployed_paths for each in types if each.deployed_paths)]))
        # Asked for every call.
        self.is_test_path = lru_cache(1 << 16)(lambda path: bool(tests.search(self.above_deployed(path))))

    def above_deployed(self, path: str) -> str:
        """The part of a path whose names may say that it is not deployed: `web/` of `web/app/api/test/route.ts`."""
        return self._deployed.split(path, maxsplit=1)[0]

    def of_file(self, path: str, data: bytes = b"") -> T | None:
        """None for a file that is not scanned."""
        found = self._by_extension.get(extension_of(path))
        found = found or next((each for each in self.all if each.claims(path, data)), None)
        if found or not data.startswith(b"#!"):
            return found
        line = data[:200].partition(b"\n")[0].decode(errors="replace") + "\n"
        run = (each for each in self.all if each.interpreters)
        return next((each for each in run if re.search(rf"[/ !](?:{each.interpreters})[\d.]*\s", line)), None)

    def is_application(self, path: str, data: bytes = b"") -> bool:
        found = self.of_file(path, data)
        return found is not None and found.is_application(path, data)

    def products(self, path: str) -> list[str]:
        """The names of the files that a build may make of this one."""
        found, name = self.of_file(path), path.rpartition("/")[2]
        if found is None or not found.is_application(path, b""):
            return []
        return [name, *(f"{name.rpartition('.')[0]}.{extension}" for extension in found.built_extensions.split())]

    def may_be_source(self, path: str, start: bytes) -> bool:
        return self.of_file(path, start) is not None or any(each.may_claim(path) for each in self.all)


def extension_of(path: str) -> str:
    _, dot, extension = path.rpartition("/")[2].lower().rpartition(".")
    return extension if dot else ""
