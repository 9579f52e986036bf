"""Code that is not meant for production, by the names of its file, class and function, and by its conditions."""

import re
from collections.abc import Iterator
from itertools import pairwise

from scanner.model import ir
from scanner.model.ir import Site
from scanner.program.code import Code
from scanner.program.name_hints import Words
from scanner.program.paths import folder_of, folders_above, joined
from scanner.program.requirements import is_required
from scanner.program.routes.table import route_table
from scanner.program.syntax import words_in

_DEVELOPMENT = Words(
    "dev devel develop development local test tester testing tests runtests quicktest debug example sample ci e2e demo "
    "profiler profiling devserver build"
)
_RUN_LOCALLY = Words("dev development local")
_TOOLING = re.compile(
    r"(?:^|/)(?:scripts?|extra|hack|dev|devel|development|demos?|(?:demo|example|sample)[_-]?(?:app|site|project)|samples|seeds?|seeders|migrations)/"
)
_TO_FILL_IN = re.compile(r"(?:^|/)(?:values\.ya?ml|\.env\.(?!prod)[^/]+|(?!prod)[\w.-]+\.env)$")
_PRODUCTION = ("prod", "product", "production")
_OFF = ("false", "0", "none", "-1")
_SERVERS = ("gunicorn", "uwsgi", "waitress", "hypercorn", "granian")


def is_for_development(code: Code, at: ir.Node | Site | int, options: tuple[str, ...] = ()) -> bool:
    """`options` are further words of a condition that asks for it."""
    return is_named_for_development(code) or is_tooling(code) or is_under_a_test_for_development(code, at, options)


def is_under_a_test_for_development(code: Code, at: ir.Node | Site | int, options: tuple[str, ...] = ()) -> bool:
    """What stands under `if not DEBUG`, or in the `else` of `if DEBUG`, is for production."""
    for inner, outer in pairwise((at, *code.index.around(at))) if isinstance(at, ir.Node) else ():
        if isinstance(outer, ir.If | ir.Conditional):
            otherwise = outer.otherwise if isinstance(outer, ir.If) else (outer.otherwise,)
            outcome = not any(each is inner for each in otherwise)
            if outcome in _outcomes_in_development(outer.test) or not words_in(outer.test).isdisjoint(options):
                return True
    return False


def _outcomes_in_development(test: ir.Expr) -> Iterator[bool]:
    """For each part of a condition that names development, what that part comes to there."""
    pending = [(test, True)]
    for part, outcome in pending:  # grows as it goes
        if isinstance(part, ir.Unary):
            pending.append((part.operand, not outcome))
        elif isinstance(part, ir.Binary) and part.op in ("and", "or"):
            pending += ((part.left, outcome), (part.right, outcome))
        elif not words_in(part).isdisjoint(("localhost", *_DEVELOPMENT)):
            yield outcome != (isinstance(part, ir.Binary) and _denies(part))


def _denies(comparison: ir.Binary) -> bool:
    is_off = isinstance(comparison.right, ir.Const) and str(comparison.right.value).lower() in _OFF
    return is_off != (comparison.op in ("!=", "is not", "not in"))


def is_named_for_development(code: Code) -> bool:
    words = {"class": _DEVELOPMENT, "function": _RUN_LOCALLY}.get(code.unit.kind)
    return (words is not None and words.within(code.unit.symbol)) or is_in_file_named(code, _DEVELOPMENT)


def is_tooling(code: Code) -> bool:
    """Whether it lies among scripts, serves no route, and nothing outside them calls it."""
    program, units = code.program, (code.unit_id, *code.program.callers(code.unit_id))
    return all(
        _TOOLING.search(program.languages.above_deployed(it.path)) and not route_table(program).serving(it)
        for it in units
    )


def is_in_file_named(code: Code, words: Words) -> bool:
    """`dev.py`, `local_settings.py`, `.env.example`."""
    return not words.isdisjoint(re.split(r"[._-]", code.unit_id.path.rpartition("/")[2].lower()))


def is_to_be_filled_in(code: Code) -> bool:
    """A chart's values, or a file of variables other than the one that is loaded."""
    return _TO_FILL_IN.search(code.unit_id.path) is not None


def is_replaced_in_production(code: Code, name: str) -> bool:
    """Whether a `production.py` beside the file sets the variable too, or any deployed file that takes all of it."""
    program, path = code.program, code.unit_id.path
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    others = program.paths.files_in(folder_of(path)) if name and code.unit.kind == "statement" else []
    for other in (each for each in others if each != path and each.endswith(f".{extension}")):
        words = set(re.split(r"[._-]", other.rpartition("/")[2]))
        is_production = not words.isdisjoint(_PRODUCTION)
        if is_production or ("settings" in path and words.isdisjoint(_DEVELOPMENT)):
            rows = [row.lstrip() for unit in program.scope(other).units.values() for row in unit.text]
            extends = is_production or any(f"{stem} import *" in row for row in rows)
            if extends and any(row.startswith(f"{name} =") for row in rows):
                return True
    return False


def has_a_production_server(code: Code) -> bool:
    """Then the framework's own server is for developers."""
    program, path = code.program, code.unit_id.path
    entries = (joined(folder, "wsgi.py") for folder in folders_above(path))
    return any(each in program.paths.files for each in entries) or any(
        is_required(program, path, f"{server} 0") for server in _SERVERS
    )
