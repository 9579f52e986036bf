"""Which files hold settings."""

import re

from scanner.program.language import Language

_PATH = re.compile(
    r"(?:^|/)(?:\.env(?:\.[\w.-]+)?|\.flaskenv|[^/]+\.env)$"
    r"|(?:^|[/._-])(?:config|conf|settings|secrets?|credentials|application|appsettings)"
    r"(?:[._-][^/]*|/[^/]*)?\.(?:ya?ml|json|toml|ini|cfg|conf|properties)$"
)
_MANIFEST = re.compile(r"(?:^|/)(?:package|[jt]sconfig(?:\.[\w-]+)?)\.json$")
_EXAMPLE = re.compile(r"example|sample|template|\.dist\b|schema|pre-commit|(?:^|/)\.(?:github|circleci|vscode)/")


class Settings(Language):
    name = "config"
    analysed = True
    rules = "python"  # as which a setting is lowered

    def is_application(self, path: str) -> bool:
        return False

    def claims(self, path: str, data: bytes) -> bool:
        return is_manifest(path) or bool(_PATH.search(path.lower()) and not _EXAMPLE.search(path.lower()))

    def is_manifest(self, path: str) -> bool:
        return is_manifest(path)


def is_manifest(path: str) -> bool:
    """Whether it may give aliases to JavaScript modules."""
    return path.endswith(".json") and _MANIFEST.search(path) is not None
