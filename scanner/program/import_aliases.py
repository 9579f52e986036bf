"""Notes on each use of an import alias what was imported, so that `import path as p` hides nothing."""

import re
from typing import Any

from msgspec.structs import astuple, replace

from scanner.model import ir
from scanner.model.hashing import digest


def with_original_names(module: ir.Module, *, modules_have_names: bool) -> ir.Module:
    """Without `modules_have_names`, whoever imports a whole module picks its name."""
    imports = (each for unit in module.units if unit.kind == "import" for each in unit.body)
    originals = {
        each.alias: original
        for each in imports
        if isinstance(each, ir.Import) and each.alias and (each.name or (modules_have_names and "/" not in each.module))
        if (original := each.name or each.module.rpartition(".")[2]) not in (each.alias, "*", "default")
    }
    if not originals:
        return module
    return replace(module, units=tuple(_noted(unit, originals) for unit in module.units))


def original_text(unit: ir.Unit) -> str:
    """The unit's text as it would be without aliases, for a quick look at what it may use."""
    text, originals = "\n".join(unit.text), dict(unit.aliases)
    return re.sub(r"(?<![\w.$])[\w$]+", lambda word: originals.get(word[0], word[0]), text) if originals else text


def _noted(unit: ir.Unit, originals: dict[str, str]) -> ir.Unit:
    text, own = "\n".join(unit.text), {parameter.name for parameter in unit.parameters}
    candidates = {alias: name for alias, name in originals.items() if alias in text and alias not in own}
    if not candidates or unit.kind == "import":
        return unit
    used: dict[str, str] = {}

    def noted(part: Any) -> Any:
        if type(part) is tuple:
            return tuple(map(noted, part))
        if type(part) is ir.Name and part.id in candidates:
            return replace(part, original=used.setdefault(part.id, candidates[part.id]))
        return type(part)(*map(noted, astuple(part))) if isinstance(part, ir.Node) else part

    parts = {field: noted(getattr(unit, field)) for field in ("body", "parameters", "decorators", "bases", "returns")}
    aliases = tuple(sorted(used.items()))
    return replace(unit, **parts, aliases=aliases, digest=digest(unit.digest, aliases)) if used else unit
