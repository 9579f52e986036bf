"""The languages that only a model reads."""

import re

from scanner.program.language import Language
from scanner.sources.file_types import extension_of

_SHELL_AND_DATA = frozenset({"sh", "bash", "zsh", "ps1", "bat", "cmd", "awk", "tf"})
_SHELL = re.compile(rb"#![^\n]*?[/ ](?:(?:ba|z|k|da|a|t?c|fi|pw)?sh|[gm]?awk|sed|make|bats|expect|openrc-run)\s")


class Other(Language):
    name = "other"
    extensions = (
        "c h cc cpp cxx hh hpp hxx cs vb fs rb rake erb rs swift kt kts scala groovy clj cljs ex exs erl hs lua pl pm "
        "cgi r dart m mm sh bash zsh ps1 bat cmd sol zig nim jl ml cr tcl asp aspx cshtml razor cfm coffee pyx "
        "cls trigger tf astro vbs pas f f90 f95 adb cob cbl lisp el scm rkt elm hx d cu asm gd awk pls abap"
    )
    interpreters = r"[\w-]+"  # any that the others do not know
    test_paths = r"_(?:tests?|spec)\.rb$|[a-z0-9](?:Tests?|IT)\.(?:cs|kt)$"
    rules = "python"

    def is_application(self, path: str, data: bytes) -> bool:
        return extension_of(path) not in _SHELL_AND_DATA and not _SHELL.match(data)
