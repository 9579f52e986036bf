"""What import-linter cannot hold: no circle between modules, and no language in shared code."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import scanner
from scanner.languages import LANGUAGES

ROOT = Path(scanner.__file__).parent
# The names of the others, such as "template", are everyday words.
LANGUAGE_NAMES = {language.name for language in LANGUAGES.all if language.name not in ("template", "config", "other")}
ENDINGS = {f".{ending}" for name in LANGUAGE_NAMES for ending in LANGUAGES[name].extensions.split()}
ABOUT_OTHER_CODE = {
    "checks/csrf.py",  # "openapi" names a framework too
    "formats/labels.py",  # how one benchmark names its files
    "judges/diagnosis.py",  # the sample that a model is tried on
    "scan/cache.py",  # the scanner's own files
}


pytestmark = pytest.mark.slow


@cache
def sources():
    return {
        path.relative_to(ROOT).as_posix(): list(ast.walk(ast.parse(path.read_bytes()))) for path in ROOT.rglob("*.py")
    }


def names_a_language(node):
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        if any(isinstance(side, ast.Attribute) and side.attr == "language" for side in sides):
            return any(isinstance(side, ast.Constant | ast.Tuple | ast.Set) for side in sides)
    return isinstance(node, ast.Constant) and node.value in LANGUAGE_NAMES | ENDINGS


def test_no_module_imports_itself_through_others():
    """An import inside a function, or for the type checker alone, counts too."""
    imports = {}
    for path, nodes in sources().items():
        module, named = f"scanner/{path}".removesuffix(".py").removesuffix("/__init__").replace("/", "."), set()
        for node in nodes:
            if isinstance(node, ast.Import):
                named.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                named.update((node.module, *(f"{node.module}.{alias.name}" for alias in node.names)))
        imports[module] = named - {module}

    order = list(TopologicalSorter(imports).static_order())  # raises CycleError, which lists the circle

    assert order.index("scanner.model.ir") < order.index("scanner.scan.pipeline")


def test_shared_code_names_no_language():
    shared = (path for path in sources() if not (path.startswith("languages/") and path.count("/") > 1))
    naming = {path for path in shared if any(map(names_a_language, sources()[path]))}

    assert naming - ABOUT_OTHER_CODE == set()
