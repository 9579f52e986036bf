"""The aliases that tsconfig.json, jsconfig.json and package.json give to a project's own modules.

Each is a unit that imports the path under the alias. Like any import, it is shown only beside code that needs it.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from posixpath import join, normpath
from typing import Any

from scanner.languages.units import unique_key
from scanner.model import ir
from scanner.model.hashing import digest
from scanner.program.aliases import PACKAGE, PUBLISHED
from scanner.program.requirements import REQUIRES

_MOST_ALIASES = 2_000
_PUBLISHING = frozenset({"files", "exports", "types", "typings", "publishConfig", "prepublish", "prepublishOnly"})
_APPLICATION_FRAMEWORKS = frozenset(
    {"express", "koa", "fastify", "hono", "@hapi/hapi", "@nestjs/core", "next", "nuxt", "react-dom", "electron"}
)
_LEAST_RELEASE = re.compile(r"[\^~>=v ]*([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})")
_PACKAGE_NAME = re.compile(r"[\w@/.-]+", re.ASCII)
_COMMENT_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//.*|/\*(?:[^*]|\*(?!/))*+(?:\*/)?|,(?=\s*+[}\]])')


def lower(path: str, text: str) -> ir.Module:
    """A manifest that cannot be read gives no aliases. It is no source, so it is not reported."""
    units = []
    lines: dict[str, tuple[int, ...]] = {}
    seen: Counter[str] = Counter()
    document = _document(text)
    found = _of_package(document) if path.endswith("package.json") else _of_compiler(document)
    for _, (alias, target, scope) in zip(range(_MOST_ALIASES), found, strict=False):
        row = (f"{json.dumps(alias)}: {json.dumps(target)}",)
        key = unique_key(f"<alias {row[0]}>", seen)
        body = (ir.Import(0, normpath(target), scope, alias),)
        units.append(ir.Unit(key, "import", ir.TOP_LEVEL, None, (), row, digest(key, row), body))
        lines[key] = (text.count("\n", 0, max(text.find(f'"{alias}"'), 0)) + 1,)
    listed = {PUBLISHED: _entry_files(document), REQUIRES: _least_releases(document)}
    for key, rows in listed.items() if path.endswith("package.json") else ():
        if rows:
            units.append(ir.Unit(key, "import", ir.TOP_LEVEL, None, (), rows, digest(key, rows)))
            lines[key] = (1,) * len(rows)
    return ir.Module(path, "config", tuple(units), lines, text.count("\n") + 1)


def _entry_files(package: dict[str, Any]) -> tuple[str, ...]:
    written = _paths_in([package.get(field) for field in ("main", "module", "exports")])
    return (tuple(dict.fromkeys(map(normpath, written))) or ("index",)) if _is_published(package) else ()


def _least_releases(package: dict[str, Any]) -> tuple[str, ...]:
    needs = _mapping(package.get("devDependencies")) | _mapping(package.get("dependencies"))
    ranges = ((name, _LEAST_RELEASE.match(str(written))) for name, written in sorted(needs.items()))
    return tuple(f"{name} {least[1]}" for name, least in ranges if least and _PACKAGE_NAME.fullmatch(name))


def _is_published(package: dict[str, Any]) -> bool:
    """Many applications forget `private`. They are started, and say nothing of how they are imported."""
    scripts, needs = _mapping(package.get("scripts")), _mapping(package.get("dependencies"))
    is_packed = not _PUBLISHING.isdisjoint([*package, *scripts])
    is_application = not is_packed and not _APPLICATION_FRAMEWORKS.isdisjoint(needs)
    is_application = is_application and ("start" in scripts or "main" not in package)
    return "name" in package and "version" in package and not package.get("private") and not is_application


def _document(text: str) -> dict[str, Any]:
    for _ in range(2):  # a comment may stand between the last comma and its bracket
        text = _COMMENT_OR_LAST_COMMA.sub(lambda found: found[1] or "", text)
    try:
        return _mapping(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _paths_in(value: object) -> Iterator[str]:
    """A path may be one of a list, or stand under conditions such as `import` and `require`."""
    pending = [value]
    for each in pending:
        if isinstance(each, str) and each.isprintable() and not each.endswith(".d.ts"):
            yield each
        elif isinstance(each, list | dict):
            pending += each.values() if isinstance(each, dict) else each


def _of_compiler(document: dict[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    options = _mapping(document.get("compilerOptions"))
    base = next(_paths_in(options.get("baseUrl")), None)
    for alias, targets in _mapping(options.get("paths")).items():
        if alias.isprintable():
            yield from ((alias, join(base or ".", target), None) for target in _paths_in(targets))
    if base is not None:
        yield "*", join(base, "*"), None


def _of_package(document: dict[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    for alias, targets in (_mapping(document.get("imports")) | _mapping(document.get("_moduleAliases"))).items():
        for target in _paths_in(targets) if alias.isprintable() else ():
            yield alias, target, None
            if not alias.startswith("#"):
                yield f"{alias}/*", join(target, "*"), None
    name, exports = document.get("name"), document.get("exports")
    if not isinstance(name, str) or not name.isprintable():
        return
    subpaths = {key: value for key, value in _mapping(exports).items() if key.startswith(".") and key.isprintable()}
    whole = [subpaths.pop(".", None) if subpaths else exports, document.get("main"), document.get("module")]
    for subpath, targets in {".": whole, **subpaths}.items():
        yield from ((name + subpath[1:], target, PACKAGE) for target in dict.fromkeys(_paths_in(targets)))
    yield name, ".", PACKAGE
    yield f"{name}/*", "./*", PACKAGE
