"""Server templates. Each is one unit; `body` says what its IR holds."""

import re
from importlib import import_module

from scanner.model.ir import Module
from scanner.sources.file_types import extension_of

_BY_EXTENSION = {
    "ejs": "ejs", "pug": "pug", "jade": "pug", "hbs": "handlebars", "handlebars": "handlebars",
    "mustache": "handlebars", "vue": "component", "svelte": "component", "ftl": "freemarker", "ftlh": "freemarker",
    "gohtml": "actions", "gotmpl": "actions", "mako": "mako", "mak": "mako", "pt": "zope", "zpt": "zope", "cpt": "zope",
}  # fmt: skip
_THYMELEAF = re.compile(r"\s(?:th:|data-th-)[a-z]+=|xmlns:th=")
_ACTIONS = re.compile(r'\{\{-?\s*+(?:(?:\w++ ++)?\.(?:[A-Za-z]|\s*+-?\}\})|(?:define|template|block) "|end\s*+-?\}\})')
_HANDLEBARS = re.compile(r"\{\{(?:\{\s*[\w@]|[#>/]\s*\w)")


def lower(path: str, text: str) -> Module:
    syntax = _BY_EXTENSION.get(extension_of(path)) or _syntax_of(text)
    module: Module = import_module(f"{__package__}.{syntax}").lower(path, text)
    return module


def _syntax_of(text: str) -> str:
    """Any engine may be set to read `.html`."""
    if _THYMELEAF.search(text):
        return "thymeleaf"
    if "{%" in text:
        return "jinja"
    if _HANDLEBARS.search(text):
        return "handlebars"
    if _ACTIONS.search(text):
        return "actions"
    return "ejs" if "<%" in text and "{{" not in text else "jinja"
