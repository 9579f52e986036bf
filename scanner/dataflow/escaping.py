"""Whether an application has switched its templates' auto-escaping off."""

import re

from scanner.program.paths import folders_above
from scanner.program.symbols import Program

_SWITCHED_OFF = re.compile(r"""\bautoescape["']?\]?\s*[=:]\s*(?:[Ff]alse|None)\b""")


def escaping_is_off(program: Program, template: str) -> bool:
    """The template's application is the nearest folder above it that holds code."""
    files, paths = program.derived(files_without_escaping), program.paths
    for folder in folders_above(template) if files else ():
        if not paths.templates.issuperset(paths.files_in(folder)):
            return any(not folder or path.startswith(f"{folder}/") for path in files)
    return bool(files)


def files_without_escaping(program: Program) -> frozenset[str]:
    kept = program.base.derived(files_without_escaping) - program.edited if program.base else frozenset()
    paths = (program.edited if program.base else program.paths.files) - program.paths.templates
    return kept.union(path for path in paths if not program.is_test(path) and _switches_it_off(program, path))


def _switches_it_off(program: Program, path: str) -> bool:
    rows = (row for unit in program.modules[path].units for row in unit.text)
    return any(_SWITCHED_OFF.search(row) for row in rows if "autoescape" in row)
