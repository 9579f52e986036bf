"""HTTP clients whose own transport refuses private addresses, whatever they are asked for."""

import re

from scanner.dataflow.frame import Frame

_GUARD = r"[\w.]*(?:(?<![Uu]n)[Ss]afe|SSRF|[Ss]srf|PublicOnly)\w*\("
_GUARDED = re.compile(rf"\b(?:transport|connector|resolver)={_GUARD}")
_CLIENT = re.compile(r"\b(?:Async)?Client(?:Session)?\(")


def is_guarded_client(frame: Frame, spelt: str) -> bool:
    """Whether the call is on a client, and each one that this function or the one around it makes is guarded."""
    if "." not in spelt or not re.search("client|session", spelt.rpartition(".")[0], re.IGNORECASE):
        return False
    parent = frame.program.scope(frame.unit_id.path).parent(frame.unit)
    text = "\n".join((*frame.unit.text, *(parent.text if parent and parent.kind == "function" else ())))
    return 0 < len(_CLIENT.findall(text)) <= len(_GUARDED.findall(text))
