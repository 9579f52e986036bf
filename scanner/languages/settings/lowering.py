"""Settings files: .env, INI, TOML, properties, YAML and JSON.

Each setting that bears on security becomes a unit that reads `name = "value"`, as if it were code. The others are
dropped, so they never reach a model.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from scanner.languages.settings import manifests
from scanner.languages.settings.language import is_manifest
from scanner.languages.source_text import hash_comment_suppressions
from scanner.languages.units import unique_key
from scanner.model import ir
from scanner.model.hashing import digest
from scanner.sources.file_types import extension_of

_NAME_OF_INTEREST = re.compile(r"secret|passw|pwd|token|key|credential|debug|csrf|cookie|cors|verify", re.IGNORECASE)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_SETTING = re.compile(r"""[ \t]*(?:export[ \t]+)?["']?([A-Za-z_][\w.-]*)["']?[ \t]*[=:][ \t]*(.*)""")
_QUOTED = re.compile(r"""(["'])(.*?)(?<!\\)\1""")
_SUBSTITUTION = re.compile(r"\$\{|\$\(|^\$[A-Z_]+$|%\(\w+\)s|\{\{|<%")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class _Setting(NamedTuple):
    name: str
    value: str
    line: int


def lower(path: str, text: str) -> ir.Module:
    if is_manifest(path):
        return manifests.lower(path, text)
    is_document = extension_of(path) in ("yaml", "yml", "json")
    units = []
    lines: dict[str, tuple[int, ...]] = {}
    seen: Counter[str] = Counter()
    for name, value, line in _document_settings(text) if is_document else _line_settings(text):
        if not value or _SUBSTITUTION.search(value):
            continue
        if _NAME_OF_INTEREST.search(name) or _URL_WITH_PASSWORD.search(value):
            name, constant = re.sub(r"\W", "_", name), _BOOLEANS.get(value.lower(), value)
            key, row = unique_key(f"<set {name}>", seen), (f"{name} = {json.dumps(constant, ensure_ascii=False)}",)
            body = (ir.Assign(0, (ir.Name(0, name),), ir.Const(0, constant)),)
            units.append(ir.Unit(key, "statement", ir.TOP_LEVEL, None, (name,), row, digest(key, row), body))
            lines[key] = (line,)
    return ir.Module(path, "config", tuple(units), lines, text.count("\n") + 1, hash_comment_suppressions(text))


def _line_settings(text: str) -> Iterator[_Setting]:
    for number, line in enumerate(text.split("\n"), 1):
        if setting := _SETTING.fullmatch(line):
            quoted = _QUOTED.match(setting[2])
            yield _Setting(setting[1], quoted[2] if quoted else re.split(r"(?:^|\s)#", setting[2])[0].strip(), number)


def _document_settings(text: str) -> Iterator[_Setting]:
    from scanner.languages.settings.documents import compose, entries_of, items_of, line_of, scalar_of

    pending, visited = [("", compose(text))], set()
    while pending:
        name, node = pending.pop()
        if node is None or id(node) in visited:  # an alias
            continue
        visited.add(id(node))
        if name and scalar_of(node) and scalar_of(node) not in ("null", "~"):
            yield _Setting(name, scalar_of(node), line_of(node))
        pending += reversed([*entries_of(node).items(), *(("", item) for item in items_of(node))])
