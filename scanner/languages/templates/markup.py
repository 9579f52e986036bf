"""The HTML around a template's tags: where escaping does not protect, and which forms and scripts there are."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

_OUTPUT = b"_"  # a name, in a script
_ELEMENT = re.compile(rb"<!--|<(/?)([a-zA-Z][\w:.-]*+)")
_ATTRIBUTE = re.compile(rb"""[\s/]*+(?:(>|\Z)|([^\s=>/]++|=)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?)""")
_SCRIPT_END = re.compile(rb"</script|\Z", re.IGNORECASE)
_STRING_OR_COMMENT = re.compile(rb"""\"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|//[^\n]*+|`[^`]*+`""")
# A script reads `\x3c` in a string as `<`, and escaping HTML leaves that as it is.
_BECOMES_HTML = re.compile(rb"(?:(?:inn|out)erHTML\s*+\+?=|document\.write(?:ln)?\(|\.html\(|\beval\()[^;\n]*+\Z")
_SCRIPT_TYPE = re.compile(rb"$|module|.*(?:(?:java|ecma|type|j)script|\b(?:babel|[jt]sx?)$)")
_RUNS_URL = {(b"a", b"href"), (b"iframe", b"src"), (b"script", b"src"), (b"embed", b"src"), (b"object", b"data")}
_TOKEN = re.compile(
    rb"csrf|xsrf|hidden_tag|authenticity|_token\b|crispy\s|quick_form|render_form|th:action|<form:form", re.IGNORECASE
)


class Span(NamedTuple):
    start: int
    end: int


class Form(NamedTuple):
    start: int
    method: str
    action: str
    has_token: bool
    has_password: bool


class Markup:
    """Reads `data` as HTML, as a browser would once the template's own tags are gone."""

    def __init__(self, data: bytes, outputs: Iterable[Span], other_tags: Iterable[Span]) -> None:
        masked = bytearray(data)
        for spans, filler in ((outputs, _OUTPUT), (other_tags, b" ")):
            for start, end in spans:
                masked[start:end] = filler + re.sub(rb"[^\n]", filler, data[start + 1 : end])
        self._data, self.masked = data, bytes(masked)
        self.comments: list[Span] = []
        self.scripts: list[Span] = []
        self.forms: list[Form] = []
        self._unprotected: list[Span] = []
        self._read()

    def escaping_protects(self, position: int) -> bool:
        index = bisect_right(self._unprotected, position, key=lambda span: span.start)
        return not index or position >= self._unprotected[index - 1].end

    def _read(self) -> None:
        html, position = self.masked, 0
        form: tuple[int, dict[bytes, Span]] | None = None
        while element := _ELEMENT.search(html, position):
            if element[0] == b"<!--":
                position = html.find(b"-->", element.end()) + 3
                if position < 3:
                    break
                self.comments.append(Span(element.start(), position))
                continue
            name = element[2].lower()
            attributes, position = self._attributes(name, element.end())
            if name == b"form":
                self._add_form(form, element.start())
                form = None if element[1] else (element.start(), attributes)
            elif name == b"script" and not element[1]:
                position = self._script(attributes, position)
        self._add_form(form, len(html))

    def _attributes(self, element: bytes, position: int) -> tuple[dict[bytes, Span], int]:
        attributes = {}
        while (attribute := _ATTRIBUTE.match(self.masked, position)) and attribute[1] is None:
            position, name = attribute.end(), attribute[2].lower()
            if attribute.lastindex in (3, 4, 5):
                value = attributes[name] = Span(*attribute.span(attribute.lastindex))
                if attribute.lastindex == 5 or name.startswith(b"on") or name == b"srcdoc":
                    self._unprotected.append(value)
                elif (element, name) in _RUNS_URL:
                    is_code = self._text(value).lower().startswith("javascript:")
                    self._unprotected.append(value if is_code else Span(value.start, value.start + 1))
        return attributes, attribute.end() if attribute else position

    def _script(self, attributes: dict[bytes, Span], start: int) -> int:
        closing = _SCRIPT_END.search(self.masked, start)
        end = closing.start() if closing else start
        if _SCRIPT_TYPE.match(self._text(attributes.get(b"type")).lower().encode()):
            self.scripts.append(Span(start, end))
            for literal in _STRING_OR_COMMENT.finditer(self.masked, start, end):
                if literal[0].startswith(b"//") and self.masked[literal.start() - 1] in b" \t\n":
                    self.comments.append(Span(*literal.span()))
                if not literal[0].startswith(b"`") and not _BECOMES_HTML.search(self._before(start, literal.start())):
                    self._unprotected.append(Span(start, literal.start()))
                    start = literal.end()
            self._unprotected.append(Span(start, end))
        return end

    def _before(self, start: int, end: int) -> bytes:
        return self.masked[max(start, end - 200) : end]

    def _add_form(self, form: tuple[int, dict[bytes, Span]] | None, end: int) -> None:
        if form:
            start, attributes = form
            content = re.sub(rb"(?s)<!--(?:(?!<!--).)*?-->|\{#[^\n]{0,500}?#\}", b"", self._data[start:end])
            has_password = re.search(rb"""type\s*=\s*["']?password""", content, re.IGNORECASE) is not None
            method, action = self._text(attributes.get(b"method")).lower(), self._text(attributes.get(b"action"))
            self.forms.append(Form(start, method or "get", action, bool(_TOKEN.search(content)), has_password))

    def _text(self, span: Span | None) -> str:
        return " ".join(self._data[span.start : span.end].decode(errors="replace").split()) if span else ""
