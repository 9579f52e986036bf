"""Secrets in settings files, where a value needs no quotes and may go on for several lines."""

import re
from collections.abc import Iterator, Sequence

from scanner.secrets.names import kind_to_hide
from scanner.secrets.values import Span, could_be_secret

_PATH = re.compile(
    r"\.(?:ya?ml|json|toml|ini|cfg|cnf|conf|properties|tfvars|env)$|(?:^|/)\.(?:flask)?env[^/]*$|(?:docker|container)file[^/]*$",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"""(?P<margin>[\s#;!-]*+)(?:(?:export|ENV|ARG) +)?["']?(?P<name>[A-Za-z_][\w.\[\]/-]*+)["']?"""
    r"(?:[ \t]*+[=:][ \t]*+|[ \t]++)(?P<value>.*)"
)
_INLINE = re.compile(r"""(?:[{,\[] ?["']?| )(?P<name>[A-Za-z_][\w.-]*+)(?:: |=)(?P<value>[^\s"'{\[,}][^\s,}]*+)""")
_QUOTED = re.compile(r"""(["'])((?:\\.|''|(?!\1).)*+)\1[ \t]*+(?:[,#;].*)?\s*+$""")
_REFERENCE = re.compile(r"\$\{?\w++\}?|\$?\{\{.*\}\}|(?i:true|false|null|none|~)")
_OPENS_BLOCK = re.compile(r"(?:&\S+ ?)?(?:[|>][\d+-]{0,2}|\[)?\s*+(?:#.*)?")
_KEY = re.compile(r"""["']?[\w.-]++["']?:(?:\s|$)""")


def is_settings_file(path: str) -> bool:
    return _PATH.search(path) is not None


def secret_settings(lines: Sequence[str]) -> Iterator[tuple[int, Span]]:
    """The row and the columns of each secret value."""
    row, named, in_secret = 0, "", None
    while row < len(lines):
        line, setting = lines[row], _SETTING.match(lines[row])
        yield from ((row, each.span("value")) for each in _INLINE.finditer(line) if _hides(*each.groups()))
        row += 1
        if setting is None:
            continue
        name, value, depth = setting["name"], setting["value"].rstrip(), setting.end("margin")
        if in_secret is not None and depth <= in_secret:
            in_secret = None
        if name == "stringData" or (name == "data" and not value and named == "Secret"):
            in_secret = depth  # a Kubernetes secret's entries, whatever they are called
            continue
        # `- name: DB_PASSWORD` names the `value:` after it.
        name, named = "secret" if in_secret is not None else named if name == "value" else name, named
        if setting["name"] in ("name", "kind") and named != "Secret":
            named = value.strip("\"',")
        if _OPENS_BLOCK.fullmatch(value):
            stop = _end_of_block(lines, row, depth, any_text=value[:1] in ("|", ">")) if _hides(name, "?") else row
        elif quoted := _QUOTED.match(line, setting.start("value")):
            yield from [(row - 1, quoted.span(2))] if _hides(name, quoted[2]) else ()
            continue
        elif value[0] != "{" and _hides(name, value):
            yield row - 1, (setting.start("value"), setting.start("value") + len(value))
            stop = _end_of_value(lines, row, depth, value)
        else:
            continue
        yield from ((at, (_indent(lines[at]), len(lines[at].rstrip()))) for at in range(row, stop))
        row = stop


def _hides(name: str, value: str) -> bool:
    kind = kind_to_hide(name)
    if kind is None or not value or _REFERENCE.fullmatch(value.rstrip(",")):
        return False
    return kind != "maybe" or name.lower().endswith("token") or could_be_secret(kind, value)


def _end_of_block(lines: Sequence[str], row: int, depth: int, *, any_text: bool) -> int:
    """Past the indented lines, or a list's items. A nested mapping is no value: its own names decide."""
    while row < len(lines):
        text = lines[row].strip()
        inside = _indent(lines[row]) > depth or (text.startswith("- ") and _indent(lines[row]) == depth)
        if text and not (inside and (any_text or not _KEY.match(text.removeprefix("- ")))):
            break
        row += 1
    return row


def _end_of_value(lines: Sequence[str], row: int, depth: int, value: str) -> int:
    """Past the lines that an open quote, a last backslash or an indent adds to `value`."""
    quote = next((each for each in ('"""', "'''", '"', "'") if value.startswith(each)), "")
    if quote and quote not in value[len(quote) :]:
        return next((at + 1 for at in range(row, len(lines)) if quote in lines[at]), len(lines))
    while row < len(lines) and lines[row - 1].rstrip().endswith("\\"):
        row += 1
    return _end_of_block(lines, row, depth, any_text=False)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
