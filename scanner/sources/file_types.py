"""Which language a file is in, and whether it is a test."""

import re
from functools import lru_cache

_EXTENSIONS = {
    "python": "py pyw wsgi",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx mts cts",
    "java": "java",
    "go": "go",
    "php": "php phtml php3 php4 php5 php7",
    "template": (
        "html htm xhtml jinja jinja2 j2 djhtml tpl twig njk nunjucks swig ejs hbs handlebars mustache pug jade "
        "vue svelte"
    ),
    "other": (
        "c h cc cpp cxx hh hpp hxx cs vb fs rb rake erb rs swift kt kts scala groovy clj cljs ex exs erl hs lua pl pm "
        "cgi r dart m mm sh bash zsh ps1 bat cmd sol zig nim jl ml cr tcl asp aspx cshtml razor jsp cfm coffee pyx "
        "cls trigger tf astro vbs pas f f90 f95 adb cob cbl lisp el scm rkt elm hx d cu asm gd awk pls abap"
    ),
}
_LANGUAGES = {extension: language for language, listed in _EXTENSIONS.items() for extension in listed.split()}
_INTERPRETER = re.compile(rb"#![^\n]*?[/ ](python|node|php|perl|ruby|(?:ba|z|k|da)?sh)[\d.]*\s")
_INTERPRETED = {b"python": "python", b"node": "javascript", b"php": "php"}
_OPENAPI = re.compile(rb"""(?:^|[{,])[\s\xef\xbb\xbf]{0,40}["']?(?:openapi|swagger)["']?\s*:\s*["']?[23]""", re.M)
_CONFIG_PATH = re.compile(
    r"(?:^|/)(?:\.env(?:\.[\w.-]+)?|\.flaskenv|[^/]+\.env)$"
    r"|(?:^|[/._-])(?:config|conf|settings|secrets?|credentials|application|appsettings)"
    r"(?:[._-][^/]*|/[^/]*)?\.(?:ya?ml|json|toml|ini|cfg|conf|properties)$"
)
_MANIFEST = re.compile(r"(?:^|/)(?:package|[jt]sconfig(?:\.[\w-]+)?)\.json$")
_EXAMPLE = re.compile(r"example|sample|template|\.dist\b|schema|pre-commit|(?:^|/)\.(?:github|circleci|vscode)/")
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__mocks__|e2e|cypress|testdata|unit_?tests|(?:functional|integration)[-_]tests)/"
    r"|(?:^|/)(?:test_[^/]*|tests|conftest)\.py$"
    r"|_(?:tests?|spec)\.(?:py|go|rb)$"
    r"|[.-](?:test|spec|cy)\.[cm]?[jt]sx?$"
    r"|(?:^|/)(?:cypress|playwright|jest|vitest|karma)\.conf(?:ig)?\.\w+$"
    r"|[a-z0-9](?:Tests?|IT)\.(?:java|php|cs|kt)$"
)


@lru_cache(maxsize=1 << 16)  # it is asked for every call in a program
def is_test_path(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def language_of(path: str, data: bytes = b"") -> str | None:
    """None for a file that is not scanned. Only `data` reveals a script with no extension, or an OpenAPI document."""
    extension = extension_of(path)
    if language := _LANGUAGES.get(extension):
        return language
    if is_manifest(path):
        return "config"
    if may_be_openapi(path) and _declares_openapi(data.replace(b"\0", b"")):
        return "openapi"
    if _CONFIG_PATH.search(path.lower()) and not _EXAMPLE.search(path.lower()):
        return "config"
    interpreter = _INTERPRETER.match(data[:200])
    return _INTERPRETED.get(interpreter[1], "other") if interpreter else None


def is_manifest(path: str) -> bool:
    """Whether it may give aliases to JavaScript modules."""
    return path.endswith(".json") and _MANIFEST.search(path) is not None


def may_be_openapi(path: str) -> bool:
    return extension_of(path) in ("yaml", "yml", "json") and "lock" not in path.rpartition("/")[2]


def _declares_openapi(data: bytes) -> bool:
    mentioned = b"openapi" in data or b"swagger" in data
    return mentioned and _OPENAPI.search(data.lstrip(b"\xff\xfe").replace(b"\r", b"\n")) is not None


def extension_of(path: str) -> str:
    _, dot, extension = path.rpartition("/")[2].lower().rpartition(".")
    return extension if dot else ""
