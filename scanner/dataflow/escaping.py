"""Whether an application has switched its templates' auto-escaping off."""

import re

from scanner.program.memo import Query
from scanner.program.paths import folders_above
from scanner.program.symbols import Program

_SWITCHED_OFF = re.compile(r"""\bautoescape["']?\]?\s*[=:]\s*(?:[Ff]alse|None)\b""")


def escaping_is_off(program: Program, template: str) -> bool:
    """The template's application is the nearest folder above it that holds code."""
    files, paths = _files_without_escaping(program, ""), program.paths
    for folder in folders_above(template) if files else ():
        if any(path not in paths.templates for path in paths.files_in(folder)):
            return any(not folder or path.startswith(f"{folder}/") for path in files)
    return bool(files)


def _files_switching_it_off(program: Program, _: str) -> list[str]:
    paths = (path for path in program.modules if path not in program.paths.templates and not program.is_test(path))
    return [path for path in paths if _is_switched_off_in(program, path)]


def _switches_it_off(program: Program, path: str) -> bool:
    rows = (row for unit in program.modules[path].units for row in unit.text)
    return any(_SWITCHED_OFF.search(row) for row in rows if "autoescape" in row)


_is_switched_off_in = Query("escaping off", _switches_it_off, bool, is_local=True)
_files_without_escaping = Query("files without escaping", _files_switching_it_off, list[str])
