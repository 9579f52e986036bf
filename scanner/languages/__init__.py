"""Lowering source files to the IR. A language's code and grammar are loaded when its first file is met."""

from importlib import import_module

from scanner.model.errors import internal_error
from scanner.model.ir import Module
from scanner.model.limits import UnscannableError
from scanner.model.results import Skip
from scanner.sources.file_types import is_test_path, language_of
from scanner.sources.snapshot import SourceFile, decode_source

__all__ = ["ANALYSED", "is_test_path", "language_of", "lower"]

# What the built-in judge analyses. The other languages are lowered for the sake of model judges.
ANALYSED = frozenset({"python", "javascript", "typescript", "template", "openapi", "config"})

_LOWERINGS = {
    "typescript": "javascript.lowering",
    "template": "templates",
    "config": "settings.lowering",
    "openapi": "settings.openapi",
    "other": "other",
}


def lower(file: SourceFile) -> Module | Skip:
    language = language_of(file.path, file.data)
    if language is None:
        return Skip(file.path, "not source code")
    package = import_module(f"{__name__}.{_LOWERINGS.get(language, f'{language}.lowering')}")
    try:
        module: Module = package.lower(file.path, decode_source(file.data))
    except UnscannableError as error:
        return Skip(file.path, str(error))
    except Exception as error:
        return Skip(file.path, internal_error(error))
    return module
