"""How trials edit Go."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import ClassVar

from scanner.languages.brace_edits import BraceEdits, Draft, nodes_under
from scanner.languages.go.language import package_name
from scanner.languages.go.lowering import GRAMMAR, lower
from scanner.languages.syntax import Syntax, parse, parts_of, text_of
from scanner.model.ir import Module


class GoEdits(BraceEdits):
    function = ("func {name}(size int) int {{\n\ttotal := 0", "\ttotal = total + size*{n}", "\treturn total\n}")

    functions = ("function_declaration", "method_declaration", "func_literal")
    declarations: ClassVar[Mapping[str, str]] = {"short_var_declaration": "left", "var_spec": "name"}
    swaps = (
        ((295,), "InsecureSkipVerify: true", "InsecureSkipVerify: false"),
        ((614,), "Secure: false", "Secure: true"),
        ((1004,), "HttpOnly: false", "HttpOnly: true"),
    )
    request_read = r'\b(r|req|c)\.(?:FormValue|PostFormValue|URL\.Query\(\)\.Get|Query|QueryParam|PostForm)\("[\w-]+"\)'
    to_digits = "string(rune('0' + len({})%10))"  # which needs no import
    sanitisers: ClassVar[Mapping[int, str]] = {22: r"(?:file)?path\.Base", 79: r"html\.EscapeString"}

    def read(self, path: str, source: str) -> tuple[Module, Syntax]:
        return lower(path, source), parse(GRAMMAR, source.encode())

    def extract(self, draft: Draft, *, to_new_file: bool) -> None:
        """The body goes to a helper with the same signature, the only one whose types are sure."""
        function, data = draft.function, draft.original.source.encode()
        named, listed = function.child_by_field_name("name"), parts_of(function.child_by_field_name("parameters"))
        given = [name for each in listed for name in list(map(text_of, each.children_by_field_name("name"))) or ["_"]]
        is_plain = not function.child_by_field_name("type_parameters")
        receiver = re.match(r"\((\w+) ", text_of(function.child_by_field_name("receiver")))
        if named is None or not is_plain or "_" in given or (function.type == "method_declaration" and not receiver):
            return
        name = next(draft.fresh_names("step"))
        helper = f"{data[function.start_byte : named.start_byte].decode()}{name}"
        helper += f"{data[named.end_byte : function.end_byte].decode()}\n"
        spread = "..." * any("variadic" in each.type for each in listed)
        call = f"{receiver[1] + '.' if receiver else ''}{name}({', '.join(given)}{spread})"
        draft.replace(draft.body, f"{{\n\t{'return ' * bool(function.child_by_field_name('result'))}{call}\n}}")
        path = draft.original.path
        if to_new_file:
            path = str(PurePosixPath(path).with_name(f"steps_{PurePosixPath(path).name}"))
            draft.other_files[path] = f"{_head(draft, helper)}\n{helper}"
        else:
            draft.insert_before(function, f"{helper}\n")
        owner = re.search(r"(\w+)\)$", text_of(function.child_by_field_name("receiver")))
        draft.helper = path, f"{owner[1]}.{name}" if owner else name


def _head(draft: Draft, helper: str) -> str:
    """The package and the imports that the helper needs. Those that only it needs leave the original."""
    rest = draft.original.source.replace(text_of(draft.body), "")
    lines = [text_of(node) for node in parts_of(draft.root) if node.type == "package_clause"]
    for spec in (node for node in nodes_under(draft.root) if node.type == "import_spec"):
        name = text_of(spec.child_by_field_name("name")) or package_name(text_of(spec).strip('"'))
        used = re.compile(rf"(?<![\w./]){re.escape(name)}\.[A-Z]")
        if used.search(helper):
            lines.append(f"import {text_of(spec)}")
            if not used.search(rest):
                draft.replace(spec, f"_ {text_of(spec.child_by_field_name('path'))}")
    return "\n".join(lines) + "\n"


EDITS = GoEdits()
