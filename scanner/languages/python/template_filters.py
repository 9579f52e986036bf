"""The functions that a project registers as filters and tags for its templates."""

import re
from collections.abc import Iterable

from scanner.model import ir
from scanner.model.ir import Unit
from scanner.program.language import Filters
from scanner.program.syntax import original_spelling

_MARKS = ("register.filter", "register.simple_tag", "library.filter", ".template_filter", ".app_template_filter")
_REGISTERED = re.compile(r"""(?:\.filters\[|register\.filter\()["'](\w+)["'](?:\] =|,) (\w+)\)?$""")


def filters_registered(units: Iterable[Unit]) -> Filters:
    found: Filters = {}
    for unit in (unit for unit in units if unit.decorators or "filter" in "".join(unit.text)):
        for mark in unit.decorators:
            if original_spelling(mark).removesuffix("()").endswith(_MARKS):
                found[f"|{_name_given(mark) or unit.symbol.rpartition('.')[2]}"] = (unit.key, "")
        for match in filter(None, (_REGISTERED.search(row) for row in unit.text if "filter" in row)):
            found[f"|{match[1]}"] = (unit.key, match[2])
    return found


def _name_given(mark: ir.Expr) -> object:
    given = (*mark.args, *(k.value for k in mark.keywords if k.name == "name")) if isinstance(mark, ir.Call) else ()
    return next((each.value for each in given if isinstance(each, ir.Const)), None)
