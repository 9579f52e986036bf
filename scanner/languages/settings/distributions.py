"""What the manifests of a Python project say: whether it is published, and which releases it requires."""

import re

from scanner.model import ir
from scanner.model.hashing import digest
from scanner.program.aliases import PUBLISHED
from scanner.program.requirements import REQUIRES

# `lxml>=5`, `lxml[html] (<7,>=5)` and Poetry's `lxml = "^5"`. One that is marked for some platforms counts for all.
_LEAST = re.compile(
    r"""(?m)(?:^(?:Requires-Dist:)?[ \t]*+|["'])([A-Za-z][\w.-]{0,60}+)(?:\[[\w, -]{0,80}\])?[ (]{0,3}"""
    r"""(?:<=?[\w.]{1,20}, ?)?(?:[=>~]=|= ?(?:\{ ?version ?= ?)?["'][\^~>=]{0,2}) ?(\d{1,9}(?:\.\d{1,9}){0,3})"""
)
_FOR_AN_INDEX = re.compile(r"(?m)^(?:classifiers\s*+=|Metadata-Version:)")
_KEPT_PRIVATE = re.compile(r"(?m)Private ::|^package(?:-mode)? ?= ?false")


def lower(path: str, text: str) -> ir.Module:
    is_published = _FOR_AN_INDEX.search(text) and not _KEPT_PRIVATE.search(text)
    is_published = is_published and (path.endswith("/METADATA") or path == "PKG-INFO" or not is_an_application(text))
    rows = {
        REQUIRES: tuple(sorted({f"{name.lower()} {version}" for name, version in _LEAST.findall(text)})),
        PUBLISHED: ("published",) if is_published else (),
    }
    units = tuple(
        ir.Unit(key, "import", ir.TOP_LEVEL, None, (), said, digest(key, said)) for key, said in rows.items() if said
    )
    return ir.Module(path, "config", units, {unit.key: (1,) * len(unit.text) for unit in units}, text.count("\n") + 1)


def is_an_application(classifiers: str) -> bool:
    return ("End Users" in classifiers or ":: Application" in classifiers) and "Libraries" not in classifiers
