"""Why a folder or a file is left out of a scan."""

import re
from collections.abc import Collection

from scanner.model.limits import MAX_FILE_BYTES
from scanner.sources.decoding import decode_source, is_binary
from scanner.sources.file_types import FileType

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".bzr"})
TOO_LARGE = f"too large: over {MAX_FILE_BYTES // 2**20} MiB"

_PACKAGE_FOLDERS = frozenset({
    "node_modules", "bower_components", "jspm_packages", "site-packages", "dist-packages", "__pypackages__",
    ".venv", ".tox", ".nox", ".eggs", ".yarn", "_vendor", "vendored",
})  # fmt: skip
# These are also words that applications use for their own code: a shop has vendors.
_VENDOR_FOLDERS = frozenset({"vendor", "vendors", "third_party", "third-party", "thirdparty", "3rdparty"})
_APPLICATION_FILE = re.compile(
    r"(?:models|views|urls|routes?|routers?|controllers?|handlers?|page)(?:\.\w+)?$|.*[._](?:controller|routes?)\.\w+$"
)
_APPLICATION_FOLDERS = frozenset({"templates", "views", "routes", "routers", "controllers", "pages", "api", "modules"})
_OUTPUT_FOLDERS = frozenset({
    "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", "htmlcov", "lcov-report",
    ".next", ".nuxt", ".svelte-kit", ".angular", ".parcel-cache", ".turbo", ".terraform", ".gradle",
})  # fmt: skip
_BUILD_FOLDERS = frozenset({"dist", "build", "target"})
_MANIFESTS = frozenset({"package.json", "pyproject.toml", "setup.py", "pom.xml", "build.gradle", "Cargo.toml"})

_MINIFIED_ENDINGS = (".min.js", "-min.js", ".min.mjs", ".min.cjs", ".min.css")
_GENERATED_BANNER = re.compile(
    r"^[ \t]*(?:#|//|/?\*|<!--|\"\"\")[^\n]{0,200}?"
    r"(?:@generated\b|\b(?:auto-?)?generated\b.{0,200}?\bdo not (?:edit|modify)|\bdo not edit\b.{0,200}?generated\b)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


def folder_reason(path: str, names: Collection[str], siblings: Collection[str]) -> str | None:
    """`names` are the entries in the folder, and `siblings` those beside it."""
    *parents, name = path.split("/")
    if name in _PACKAGE_FOLDERS or "pyvenv.cfg" in names or "conda-meta" in names:
        return "vendored"
    if name in _VENDOR_FOLDERS and _APPLICATION_FOLDERS.isdisjoint(parents):
        return None if any(_APPLICATION_FILE.match(entry) for entry in names) else "vendored"
    if name in _OUTPUT_FOLDERS or name.endswith((".egg-info", ".dist-info")):
        return "generated"
    if name in _BUILD_FOLDERS and not _MANIFESTS.isdisjoint(siblings) and "__init__.py" not in names:
        return "generated"
    return None


def file_reason(path: str, data: bytes, language: FileType | None) -> str | None:
    """For a file that is in no language, the start of its data is enough."""
    if is_binary(data):
        return "binary"
    if path.endswith(_MINIFIED_ENDINGS):
        return "minified"
    if language is None:
        return "not analysed: a notebook" if path.endswith(".ipynb") else None
    if len(data) > MAX_FILE_BYTES:
        return TOO_LARGE
    start = data[:1024]
    may_say_so = b"generated" in start.replace(b"\0", b"").lower()  # in UTF-16 too
    if path.endswith(language.generated_endings) or (may_say_so and _GENERATED_BANNER.search(decode_source(start))):
        return "generated"
    return language.skip_reason(path, data)
