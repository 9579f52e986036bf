"""Hide secrets in text of any language. Every step takes linear time, since the text is untrusted."""

import json
import re
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import accumulate

from scanner.secrets.commands import WORD, passwords_in, written_word
from scanner.secrets.names import SecretKind, kind_to_hide, secret_kind
from scanner.secrets.settings_files import is_settings_file, secret_settings
from scanner.secrets.values import (
    PRIVATE_KEY_START,
    Span,
    could_be_secret,
    find_credentials,
    is_account_pair,
    is_email,
    looks_random,
)

MASK = "[masked-secret]"

# The closing quote is optional, so that a failed match is never tried again further on.
_QUOTED = r"""(?P<prefix>[A-Za-z]{0,2})(?P<quote>\"{3}|'{3}|["'`])(?P<value>(?:\\.|(?!(?P=quote)).)*+)(?P=quote)?"""
_LITERAL = re.compile(rf"(?<![A-Za-z]){_QUOTED}")
_SECRET_WORD = r"(?i:pass|pw|psw|secret|key|token|credential|bearer|pepper)"
_WORTH_A_LOOK = re.compile(rf"{_SECRET_WORD}|://|[\w+/-]{{16}}|Basic |(?i:auth|admin|root|curl|sig|salt)")
_NAME = re.compile(r"[A-Za-z_][\w-]*+")
_ASSIGNS = r"""(?:\\?["'`])?[\])]{0,2}\s{0,40}(?::\s?[\w.\[\]| ]{1,40}?=|\sstring\s=|[=!]==?|:=|=>|[:=]|\.equals\()"""
_WRAPPER = r"(?:(?:new )?(?:Buffer\.from|\[\]byte|bytes|str|String|Secret\w{0,5})?[(\[])?"
_ASSIGNED = re.compile(rf"{_ASSIGNS}\s{{0,40}}{_WRAPPER}{_QUOTED}")
# `getenv("SECRET", "literal")`, `env.SECRET || "literal"`
_FALLBACK = re.compile(rf"""(?:["'`], ?(?:default ?= ?)?|["'`]?[\])]? ?(?:or|\|\||\?\?|\?:) ?){_QUOTED}""")
_ASSIGNED_LAST = re.compile(rf" ?[:=] ?[\w.]{{1,80}}+ ?(?:or|\|\||\?\?) ?{_QUOTED}")  # `secret = env.S || "literal"`
_JOINED = re.compile(rf" ?[+.]? ?{_QUOTED}")
_LAST_LITERAL = re.compile(r"\s*+(?:[);]|$)")
_SET_BY_CALL = re.compile(rf"\({_QUOTED}")
_COMPARED_WITH = re.compile(r"\s?(?:[=!]==?|\.equals\()\s?(?:[\w$]{1,40}[.\[(]{1,2}['\"]?){0,4}(\w{1,80})")
_CONTINUED = re.compile(rf"{_ASSIGNS}\s*+(?:[(\[\\]|\"{{3}}|'{{3}})?\s*+$")
_BARE_SETTING = re.compile(
    r"\s*+(?:export |ENV |- |# ?)?(?:(?P<variable>[A-Z][A-Z0-9_]*+)=|(?P<key>[\w.-]++): ++)"
    r"(?P<value>[^\s'\"`$({\[][^\s()\[\]]*+)\s*+$"
)
_CODE_WORD = re.compile(r"[A-Za-z_.|<>]++[,;:]?|.*[,;]")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/=]{16,}+")
_ACCOUNT = re.compile(r"""[(\[]\s?["'](?i:admin|administrator|root)["'],\s?""")
# Calls that take a secret by position: those whose first argument is one, and those where it comes later.
_TAKES_SECRET = re.compile(
    r"(?:(?P<first>\b(?:Fernet|hmac\.new|(?:AES|DES3?|ARC4|Blowfish)\.new|algorithms\.\w{1,12}|\w{0,30}Serializer"
    r"|\w{0,12}Signer|cookieParser|\w{0,12}password_hash|hashpw|SecretKeySpec|ssh\.Password))"
    r"|(?P<third>\b(?:Sequelize|getConnection|\w{0,8}_connect|connect|mysqli|PDO|FTP(?:_TLS|Host)?|ftp_login"
    r"|PlainAuth|ldap_bind))"
    r"|\b(?:create(?:Dec|C)ipher(?:iv)?|jwt\.(?:encode|decode|sign|verify)|createHmac"
    r"|HTTP(?:Basic|Digest)Auth|\w{0,20}(?:BasicAuth|NtlmAuth|Credentials?|PasswordAuthentication)"
    r"|(?:simple_)?bind_s|simple_bind|authenticate|auth_password"
    r"|login|auth ?= ?|(?:create|register|add)_(?:super)?user))\("
)
_ARGUMENT = re.compile(rf"{_QUOTED}|[(\[{{]|[)\]}}]|,|[^\W\d]\w*+=?+(?![\"'])|\w++=")
_LONGEST_CALL = 400
_PAIR = re.compile(r"(?<![\w.-])(?P<name>[\w.-]++)(?P<sign>=| = |: | is )(?=" + WORD % "&;" + ")")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/?\*|<!--)")
_BETWEEN_QUOTES = re.compile(r"""(?:^|(?<=["'`]))[^"'`]++""")
_TOKEN = re.compile(r"""[^\s"'`=:,;@&()\[\]{}<>]{6,}+""")


def mask_text(text: str, path: str = "") -> str:
    """`text` with each secret replaced by `MASK`; the quotes around it stay. `path` is given with a whole file."""
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    in_lines = [*_secrets_by_line(lines), *(secret_settings(lines) if is_settings_file(path) else ())]
    spans = [(starts[row] + start, starts[row] + stop) for row, (start, stop) in in_lines]
    return _replace(text, [*spans, *passwords_in(text), *_positional_secrets(text)])


@lru_cache(maxsize=1 << 14)
def mask_lines(lines: tuple[str, ...]) -> tuple[str, ...]:
    """As `mask_text`, for lines that hold no line break."""
    return tuple(mask_text("\n".join(lines)).split("\n")) if lines else ()


def mask_literals(line: str) -> str:
    """Mask a line that is known to hold a secret: where its form does not tell which literal, hide them all."""
    masked = mask_text(line)
    return masked if MASK in masked else _replace(line, [m.span("value") for m in _LITERAL.finditer(line)])


def spellings_of(secrets: Iterable[str]) -> frozenset[str]:
    """Each as source may write it: plainly, with escapes, or a line at a time."""
    escaped = (
        (repr(each)[1:-1], json.dumps(each)[1:-1], each.replace("'", "\\'"), *each.split("\n")) for each in secrets
    )
    return frozenset(spelling.strip() for each in escaped for spelling in each) - {""}


def mask_known(line: str, spellings: Set[str]) -> str:
    """Mask each literal that is one of `spellings`. One with a digit is no common word, so it goes anywhere."""
    if not spellings:
        return line
    spans = [match.span("value") for match in _LITERAL.finditer(line)]
    spans += [(m.start(), m.start() + len(m[0].rstrip("\\"))) for m in _BETWEEN_QUOTES.finditer(line)]
    spans += [match.span() for match in _TOKEN.finditer(line) if any(map(str.isdigit, match[0]))]
    return _replace(line, [(start, stop) for start, stop in spans if line[start:stop].strip() in spellings])


def _secrets_by_line(lines: list[str]) -> Iterator[tuple[int, Span]]:
    in_private_key = False
    awaited: SecretKind | None = None  # the line before named a secret and left its value to this one
    for row, line in enumerate(lines):
        spans: list[Span] = []
        start = PRIVATE_KEY_START.search(line) if "-----" in line else None
        if start or in_private_key:
            spans += [m.span() for m in _KEY_BODY.finditer(line, start.end() if start else 0)]
            in_private_key = "-----END" not in line and bool(start or spans or ":" in line or not line.strip())
        if awaited:
            continued = _continued_value(line, awaited)
            spans += continued
            awaited = awaited if continued else None
        if _WORTH_A_LOOK.search(line):
            named, opened = _named_secrets(line)
            awaited = opened or awaited
            spans += [*named, *_unnamed_secrets(line), *_bare_setting(line), *_pairs_in_text(line)]
        yield from ((row, span) for span in spans)


def _replace(line: str, spans: list[Span]) -> str:
    parts, done = [], 0
    for start, stop in sorted(spans):
        if start >= done and stop > start:
            parts += [line[done:start], MASK]
        done = max(done, stop) if stop > start else done
    return "".join([*parts, line[done:]])


def _is_secret(kind: SecretKind, literal: re.Match[str]) -> bool:
    # Interpolated code is never hidden: a flaw could be put there.
    value = literal["value"]
    interpolates = ("f" in literal["prefix"].lower() and "{" in value) or (literal["quote"] == "`" and "${" in value)
    return not interpolates and could_be_secret(kind, value)


def _named_secrets(line: str) -> tuple[list[Span], SecretKind | None]:
    """Literals given to, or compared with, a secret's name; and the kind of a value that the next line holds."""
    spans: list[Span] = []
    position = 0
    while name := _NAME.search(line, position):
        position = name.end()
        kind = kind_to_hide(name[0][-80:])
        if kind is None:
            continue
        literal = _ASSIGNED.match(line, position) or _fallback(line, name) or _ASSIGNED_LAST.match(line, position)
        if literal is None and name[0].lower().startswith(("set", "check", "make", "hash", "with")):
            literal = _SET_BY_CALL.match(line, position)
        if literal and _closes_a_string(line, name, literal):
            continue
        if literal and _is_secret(kind, literal):
            spans.append(literal.span("value"))
            while further := _JOINED.match(line, literal.end()):
                spans += [further.span("value")] if _is_secret(kind, literal := further) else []
        elif _CONTINUED.match(line, position):
            return spans, kind
        if literal:
            position = literal.end()
    return spans, None


def _closes_a_string(line: str, name: re.Match[str], literal: re.Match[str]) -> bool:
    """Whether the supposed literal is the code between two strings, as in `"... password='" + given + "'"`."""
    value = literal["value"]
    joins = value.lstrip("\"' ").startswith(("+", "%", ". $", ".$", ".format(", ")", ","))
    return (joins and not looks_random(value) and len(set(line[: name.start()][-200:]) & set("\"'`")) > 0) or (
        literal.end() == literal.end("value") and len(literal["quote"]) == 1 and not value.strip(" );,")
    )


def _fallback(line: str, name: re.Match[str]) -> re.Match[str] | None:
    literal = _FALLBACK.match(line, name.end())
    if literal is None or "," not in line[name.end() : name.end() + 2]:
        return literal
    # After a comma it is a default only in a call; in a list of field names it is the next name.
    opening = line[max(name.start() - 3, 0) : name.start() - 1]
    called = len(opening) == 2 and opening[0].isalnum() and opening[1] == "("
    return literal if called and _LAST_LITERAL.match(line, literal.end()) else None


def _continued_value(line: str, kind: SecretKind) -> list[Span]:
    start = len(line) - len(line.lstrip())
    if literal := _LITERAL.match(line, start):
        alone = not line[literal.end() :].strip(" ,;+\\)]")
        return [literal.span("value")] if alone and _is_secret(kind, literal) else []
    bare = line.strip().rstrip("\"'")
    return [(start, start + len(bare))] if looks_random(bare) else []


def _unnamed_secrets(line: str) -> Iterator[Span]:
    for credential in find_credentials(line):
        yield credential.start, credential.stop
    for literal in _LITERAL.finditer(line):
        value = literal["value"]
        compared = _COMPARED_WITH.match(line, literal.end())
        kind = secret_kind(compared[1]) if compared else None
        if (len(value) >= 24 and looks_random(value)) or (kind and _is_secret(kind, literal)):
            yield literal.span("value")
    if _ACCOUNT.search(line):
        # A table of accounts: the second of each pair is its password.
        for pair in re.finditer(rf"""[(\[]\s?["'](?P<name>[\w.@-]{{1,60}})["'],\s?{_QUOTED}""", line):
            if is_account_pair(pair["name"], pair["value"]):
                yield pair.span("value")


def _pairs_in_text(line: str) -> Iterator[Span]:
    """`name=value` where it is no code: in a string or a comment, in a query, or before a command."""
    comment = _COMMENT.search(line)
    literals = _LITERAL.finditer(line)
    literal = next(literals, None)
    for pair in _PAIR.finditer(line):
        kind = kind_to_hide(pair["name"][-80:])
        while literal and literal.end() <= pair.start():
            literal = next(literals, None)
        before = line[max(pair.start() - 80, 0) : pair.start()]
        in_string = literal and literal.start("value") <= pair.start() and before.rfind("{") <= before.rfind("}")
        in_text = in_string or (comment and comment.start() < pair.start()) or before.endswith(("?", "&"))
        for start, stop in written_word(pair) if kind else ():
            value = line[start:stop]
            is_variable = (
                pair["name"].isupper() and pair["sign"] == "=" and re.match(r" +[\w./]", line[stop : stop + 9])
            )
            is_place = in_text or (is_variable and not value.endswith(","))
            # After a colon or a space, a word with no digit is most often the rest of a sentence.
            is_value = not re.match(r"[a-z_]\w*\(", value) and (pair["sign"] == "=" or any(map(str.isdigit, value)))
            if kind and is_place and is_value and could_be_secret(kind, value):
                yield start, stop


def _positional_secrets(text: str) -> Iterator[Span]:
    position = 0
    while call := _TAKES_SECRET.search(text, position):
        position, depth, index, named, wrapped = call.end(), 0, 0, False, False
        for token in _ARGUMENT.finditer(text, position, position + 4 * _LONGEST_CALL):
            if depth < 0 or token.start() > call.end() + _LONGEST_CALL:
                break
            position = token.end()
            if token["quote"]:
                wanted = index == 0 if call["first"] else index == 2 if call["third"] else index in (1, 2)
                is_argument = depth == wrapped and wanted and not named
                if is_argument and not is_email(token["value"]) and _is_secret("key", token):
                    yield token.span("value")
                    break
            elif token[0] == "," and depth == 0:
                index, named, wrapped = index + 1, False, False
            elif token[0] == "," or (token[0] == "from" and depth == 0):
                wrapped = token[0] == "from"  # the first argument of `Buffer.from` counts, and its encoding does not
            elif token[0].endswith("="):
                named = named or (depth == 0 and token[0] != "key=")
            else:
                depth += (token[0] in "([{") - (token[0] in ")]}")


def _bare_setting(line: str) -> Iterator[Span]:
    """An unquoted value, as environment files and YAML write them."""
    setting = _BARE_SETTING.match(line)
    kind = secret_kind((setting["variable"] or setting["key"])[-80:]) if setting else None
    if setting and kind and could_be_secret(kind, value := setting["value"]):
        is_code = _CODE_WORD.fullmatch(value) and (setting["key"] or "." in value or value.endswith(","))
        if not is_code and value not in ("None", "True", "False"):
            yield setting.span("value")
