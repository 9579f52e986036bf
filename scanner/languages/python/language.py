"""Python, and its imports in trees whose source roots are not known."""

import sys
import warnings
from collections.abc import Iterable

from scanner.languages.python.template_filters import filters_registered
from scanner.model.ir import Unit
from scanner.program.language import Filters, Language
from scanner.program.paths import Paths, folder_of, folders_above, joined, nearest

_PACKAGE_FILE = "__init__.py"


class Python(Language):
    name = rules = "python"
    extensions = "py pyw wsgi"
    interpreters = "python|pypy|uv|uvx|pipx"
    test_paths = r"(?:^|/)(?:test_[^/]*|tests|conftest)\.py$|_(?:tests?|spec)\.py$"
    generated_endings = ("_pb2.py", "_pb2_grpc.py")
    analysed = True
    decorator_mark = "@"
    receivers = ("self", "cls")
    receiver_is_parameter = True
    constructors = ("__init__",)
    folder_file = "__init__"
    enum_bases = ("enum.Enum", "enum.IntEnum", "enum.StrEnum")
    has_keyword_arguments = True
    has_members_in_literals = False
    loops_over_keys = True

    def compiles(self, text: str) -> bool:
        with warnings.catch_warnings(action="ignore"):
            try:
                compile(text, "<source>", "exec", dont_inherit=True)  # and never run
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                return False
        return True

    def template_filters(self, units: Iterable[Unit]) -> Filters:
        return filters_registered(units)

    def locate(self, paths: Paths, importer: str, module: str) -> str | None:
        name = module.lstrip(".")
        relative = name.replace(".", "/")
        above = folders_above(importer)
        if level := len(module) - len(name):
            return _module_at(paths, joined(above[level - 1], relative)) if level <= len(above) else None
        known = _is_library(paths, name)
        # A package is no source root, but scripts and Python 2 do import their neighbours by bare name.
        for root in sorted(above, key=lambda folder: _is_package(paths, folder)):
            found = _module_at(paths, joined(root, relative))
            if found is None or (found == importer and not importer.endswith(_PACKAGE_FILE)):
                continue
            if not known or (found in paths.files and not _is_package(paths, root)):
                return found
        return None if known else _under_another_root(paths, importer, relative)

    def guess(self, paths: Paths, importer: str, module: str) -> str | None:
        """The scanned folder may itself be the package that the import starts with."""
        if module.startswith(".") or _is_library(paths, module):
            return None
        segments = module.split(".")
        inner = (_module_at(paths, "/".join(segments[skipped:])) for skipped in range(1, min(len(segments), 2) + 1))
        return next((found for found in inner if found is not None and found != importer), None)

    def submodule(self, paths: Paths, namespace: str, name: str) -> str | None:
        if namespace.rpartition("/")[2] == _PACKAGE_FILE:
            namespace = folder_of(namespace)
        return None if namespace in paths.files else _module_at(paths, joined(namespace, name))


def _is_library(paths: Paths, module: str) -> bool:
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or ("python", top) in paths.libraries


def _is_package(paths: Paths, folder: str) -> bool:
    return joined(folder, _PACKAGE_FILE) in paths.files


def _module_at(paths: Paths, stem: str) -> str | None:
    for path in (joined(stem, _PACKAGE_FILE), f"{stem}.py"):
        if path in paths.files:
            return path
    return stem if stem in paths.folders and stem not in paths.files and _holds_python(paths, stem) else None


def _holds_python(paths: Paths, folder: str) -> bool:
    files = paths.files_in(folder)
    return not files or any(path.endswith(".py") for path in files)


def _under_another_root(paths: Paths, importer: str, relative: str) -> str | None:
    stems = {path.removesuffix(".py") for path in paths.ending_with(f"{relative}.py")}
    stems.update(paths.ending_with(relative))
    rooted = (stem for stem in stems if not _is_package(paths, stem.removesuffix(relative).rstrip("/")))
    modules = {_module_at(paths, stem) for stem in rooted}
    return nearest(importer, sorted(path for path in modules if path is not None and path != importer))
