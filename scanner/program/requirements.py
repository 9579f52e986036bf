"""The least release of each library that a program's manifests allow."""

from scanner.model.ir import UnitId
from scanner.program.memo import Query
from scanner.program.paths import folders_above
from scanner.program.symbols import Program

REQUIRES = "<requires>"  # the key of a manifest's unit whose rows read `lxml 5.2`


def is_required(program: Program, path: str, release: str) -> bool:
    """Whether the nearest manifests that name the library of `release` rule out every older one."""
    library, version = release.split()
    for folder in folders_above(path):
        rows = (row.split() for row in _requirements(program, "").get(folder, ()))
        if least := [_numbers(written) for name, written in rows if name == library]:
            return max(least) >= _numbers(version)
    return False


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def home_of(manifest: str) -> str:
    """The folder whose code a manifest speaks for."""
    folder, *above = folders_above(manifest)
    return above[0] if folder.endswith((".dist-info", "requirements")) else folder


def _by_folder(program: Program, _: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in sorted(filter(program.languages.is_manifest, program.paths.files)):
        if program.has(unit_id := UnitId(path, REQUIRES)):
            found.setdefault(home_of(path), []).extend(program.unit(unit_id).text)
    return found


_requirements = Query("requirements", _by_folder, dict[str, list[str]])
