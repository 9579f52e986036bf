"""Template engines used on their own, which neither escape (CWE-79) nor confine a template (CWE-1336)."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.languages.python.file_texts import texts_of_units
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.paths import folders_above
from scanner.program.syntax import arguments_of, called_name, last_name, option

_ENVIRONMENT = re.compile(r"jinja2\.(?:environment\.|sandbox\.(?:Immutable)?Sandboxed)?Environment")
_RENDERS = frozenset({"render", "render_template", "render_template_string"})
_COMPILES = re.compile(
    r"jinja2\.(?:\w+\.)?(?:Template|DictLoader|Environment\(\)\.from_string)|flask\.render_template_string"
)
_A_PAGE = re.compile(r"""(?<![\w.)])f?["'][\w/{}%.-]*\.html?(?:\.j(?:2|inja2?))?["']|text/html""")
_ENDS_AS_NO_PAGE = re.compile(r"""\.html?\.(j2|jinja2?|tmpl|tpl)["']""")
_OTHER_TEXT = re.compile(r"""\.(?:j2|jinja2?|txt|tmpl|tpl|template|conf|cfg|ini|py|ya?ml|md|rst|tex|sql|sh)["']""")
_READS_A_FILE = re.compile(r"open\w*\(|\.read\w*\(|\.get_source\(|resource|get_data\(")


def unescaped_pages(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in first(each for each in code.index.calls if _fills_pages(code, each)):
        switch = "default_filters=['h']" if called_name(call) == "TemplateLookup" else "autoescape"
        message = f"`{called_name(call)}` is given no `{switch}`, so its pages escape nothing unless they ask to."
        yield subject.claim("autoescape-off", call, message, severity="medium")


def unselected_pages(subject: Subject) -> Iterator[Claim]:
    """`select_autoescape` goes by the last ending of a name."""
    code = subject.code
    for call in (each for each in code.index.calls if called_name(each) == "select_autoescape"):
        given = " ".join(str(node.value) for node in ir.walk(call) if isinstance(node, ir.Const))
        endings = set(_ENDS_AS_NO_PAGE.findall(_text_of_file(code)))
        is_written_out = all(isinstance(each, ir.Items | ir.Const) for each in arguments_of(call))
        if is_written_out and not option(call, "default") and (missed := sorted(e for e in endings if e not in given)):
            message = f"`select_autoescape` does not select `.html.{missed[0]}`, so those pages escape nothing."
            yield subject.claim("autoescape-off", call, message, severity="medium")


def _fills_pages(code: TracedCode, call: ir.Call) -> bool:
    name = called_name(call)
    if name == "TemplateLookup" and code.library(call.callee) == "mako.lookup.TemplateLookup":
        is_plain = all(each.name not in (None, "default_filters") for each in call.keywords)
        return is_plain and bool(_A_PAGE.search(_text_of_file(code)))
    if not name.endswith(("Environment", "Template")) or any(
        each.name in (None, "autoescape") for each in call.keywords
    ):
        return False
    if code.library(call.callee) == "jinja2.Template":
        return bool(_A_PAGE.search(code.text)) and "escape" not in code.text and "open" in code.text
    own = code.definition(call.callee)
    classes = code.other(own).library_bases if own else [code.library(call.callee)]
    if not any(map(_ENVIRONMENT.fullmatch, classes)) or last_name(option(call, "loader")) in ("", "BaseLoader"):
        return False
    text = _text_of_file(code) + (_text_of_file(code.other(own)) if own else "")
    return "autoescape" not in text and (bool(_A_PAGE.search(text)) or _has_only_pages(code, text))


def _has_only_pages(code: TracedCode, text: str) -> bool:
    """Whether the file names no template, and the nearest folder of them holds HTML alone."""
    paths = code.program.paths
    folders = (paths.files_in(f"{folder}/templates".lstrip("/")) for folder in folders_above(code.unit_id.path))
    nearest = next(filter(None, folders), ())
    is_html = bool(nearest) and all(path.endswith(".html") for path in nearest if path in paths.templates)
    return is_html and any(path in paths.templates for path in nearest) and not _OTHER_TEXT.search(text)


def stored_templates(subject: Subject) -> Iterator[Claim]:
    """A loader that reads no file serves templates that someone has stored, as a setting or in a database."""
    code, loader = subject.code, subject.code.parent
    if code.name != "get_source" or loader is None or _READS_A_FILE.search(code.text):
        return
    is_a_loader = any(base in ("jinja2.BaseLoader", "jinja2.loaders.BaseLoader") for base in loader.library_bases)
    sources = (
        each.value.items[0] for each in code.index.returns if isinstance(each.value, ir.Items) and each.value.items
    )
    if is_a_loader and any(code.constant(each) is None for each in sources) and "Sandboxed" not in _text_of_file(code):
        message = f"`{loader.name}` serves templates that are no files of the project, and no sandbox is in sight."
        yield subject.claim("unsandboxed-templates", code.head, message)


def rendered_twice(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in first(each for each in code.index.calls if _is_filled_in(code, each) and _is_compiled(code, each)):
        if "Sandboxed" not in _text_of_file(code):
            message = "What this renders is used as a template again, so a value that holds `{{ }}` is run as code."
            yield subject.claim("unsandboxed-templates", call, message)


def _is_filled_in(code: TracedCode, call: ir.Call) -> bool:
    return called_name(call) in _RENDERS and any(code.constant(each.value) is None for each in call.keywords)


def _is_compiled(code: TracedCode, text: ir.Call) -> bool:
    return any(
        isinstance(holder, ir.Call)
        and any(part is each for each in holder.args[:1])
        and bool(_COMPILES.fullmatch(code.library(holder.callee)))
        for holder, part in code.index.onward(text, lambda *_: False)
    )


def _text_of_file(code: TracedCode) -> str:
    return "\n".join(texts_of_units(code.program, code.unit_id.path))
