"""A page is a template whose code is Java."""

from scanner.languages.java.language import Java
from scanner.program.language import T


class Jsp(Java):
    name = "jsp"
    extensions = "jsp jspf jspx tag"
    built_extensions = test_paths = ""
    script_language = "javascript"

    def __init__(self) -> None:
        super().__init__()
        self._java = Java()

    def part(self, name: str, default: T) -> T:
        return self._java.part(name, default) if name in ("linking", "semantics") else default
