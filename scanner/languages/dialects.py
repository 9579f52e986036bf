"""One dialect per language: a file here, and a line below."""

from scanner.languages.go.dialect import Go
from scanner.languages.java.dialect import Java
from scanner.languages.javascript.dialect import JavaScript
from scanner.languages.php.dialect import Php
from scanner.languages.python.dialect import Python
from scanner.program.dialect import Dialect

_DIALECTS: dict[str, Dialect] = {
    "python": Python(),
    "javascript": JavaScript(),
    "typescript": JavaScript(),
    "java": Java(),
    "go": Go(),
    "php": Php(),
}
_PLAIN = Dialect()


def dialect_of(language: str) -> Dialect:
    return _DIALECTS.get(language, _PLAIN)
