"""Source in a language that has no grammar here: one unit of text, which a model can still read."""

import re

from scanner.languages.source_text import SourceText
from scanner.languages.units import whole_file_module
from scanner.model.ir import Module
from scanner.sources.file_types import extension_of

_MARKERS = {
    rb"#": "rb rake sh bash zsh ps1 pl pm cgi r ex exs nim jl cr tcl coffee pyx tf",
    rb"//": "c h cc cpp cxx hh hpp hxx cs fs rs swift kt kts scala groovy dart m mm sol zig cls trigger",
    rb"--": "lua hs",
}
_MARKER_OF = {extension: marker for marker, listed in _MARKERS.items() for extension in listed.split()}
_BLOCK_COMMENT = rb"|^[ \t]*+(/\*(?:(?!\*/|/\*)[\s\S])*+\*/)"


def lower(path: str, text: str) -> Module:
    """With no grammar to say where a string ends, only a suppression, or what starts a line, is taken for a comment."""
    source = SourceText(text)
    if marker := _MARKER_OF.get(extension_of(path)):
        pattern = rb"^[ \t]*+(%s(?!\{).*)|[ \t](%s *+flawdash:.*)" % (marker, marker)
        pattern += _BLOCK_COMMENT if marker == b"//" else b""
        for comment in re.finditer(pattern, source.data, re.MULTILINE):
            source.erase_comment(*comment.span(comment.lastindex or 0))
    return whole_file_module(path, "other", source, "text", lambda excerpt: ())
