"""Which files hold settings."""

import re

from scanner.program.language import Language

_PATH = re.compile(
    r"(?:^|/)(?:\.env(?:\.[\w.-]+)?|\.flaskenv|[^/]+\.env)$"
    r"|(?:^|[/._-])(?:config|conf|settings|secrets?|credentials|application|appsettings)"
    r"(?:[._-][^/]*|/[^/]*)?\.(?:ya?ml|json|toml|ini|cfg|conf|properties)$"
)
_DEPLOYMENT = re.compile(
    r"(?:^|[/._-])(?:(?:compose|values|docker-stack)(?:[._-][^/]*)?\.ya?ml|(?:docker|container)file(?:[.-][\w-]+)?)$"
)
_HELM_TEMPLATE = re.compile(r"(?:^|/)templates/.*\.ya?ml$")
_MANIFEST = re.compile(r"(?:^|/)(?:package|[jt]sconfig(?:\.[\w-]+)?)\.json$")
_OF_A_DISTRIBUTION = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|PKG-INFO|[^/]+\.dist-info/METADATA|requirements(?:[/-][\w-]+)?\.txt)$"
)
_EXAMPLE = re.compile(r"example|sample|template|\.dist\b|schema|pre-commit|(?:^|/)\.(?:github|circleci|vscode)/")


class Settings(Language):
    name = "config"
    analysed = holds_settings = True
    rules = "python"  # as which a setting is lowered

    def is_application(self, path: str, data: bytes) -> bool:
        return False

    def claims(self, path: str, data: bytes) -> bool:
        lower = path.lower()
        is_named = (_PATH.search(lower) or _DEPLOYMENT.search(lower)) and not lower.endswith((".md", ".dockerignore"))
        return is_manifest(path) or is_helm_template(path) or bool(is_named and not _EXAMPLE.search(lower))

    def is_manifest(self, path: str) -> bool:
        return is_manifest(path)


def is_helm_template(path: str) -> bool:
    """It is YAML only once it is rendered."""
    return _HELM_TEMPLATE.search(path) is not None


def is_manifest(path: str) -> bool:
    """Whether it may give aliases to JavaScript modules, or says how Python's are packaged."""
    return _MANIFEST.search(path) is not None if path.endswith(".json") else is_of_a_distribution(path)


def is_of_a_distribution(path: str) -> bool:
    return not path.endswith(".py") and _OF_A_DISTRIBUTION.search(path) is not None
