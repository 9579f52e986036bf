"""Functions that exist to make data safe, in ways that are seldom simple enough to prove right."""

import re

from scanner.model.ir import Unit

# For each kind: what such a function is called, and what its code must mention. A list of forbidden words does not.
_SIGNS = {
    "redirect": (
        re.compile(r"(?i)(?<!un)(?:safe|saniti[sz]e|valid|allowed|local)\w*(?:url|redirect|next)"),
        re.compile(r"""(?i)netloc|host(?:name)?\b(?<!localhost)|origin|//["']|match\(|test\(|(?:safe|valid|allowed)"""),
    ),
    "formula": (
        re.compile(r"(?i)safe|saniti[sz]e|escape|neutrali[sz]e|csv|cell|formula"),
        re.compile(r"""["']=|\[=|[A-Z_]{6}"""),
    ),
}


def kinds_vetted(unit: Unit) -> tuple[str, ...]:
    name = unit.symbol.rpartition(".")[2]
    return tuple(
        kind
        for kind, (called, mentions) in _SIGNS.items()
        if called.search(name) and mentions.search("\n".join(unit.text).replace(name, ""))
    )
