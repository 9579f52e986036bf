import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanner.languages import LANGUAGES
from scanner.scan.inputs import snapshot_of
from scanner.sources.snapshot import SourceFile, decode_source

TEXT = "# café\ndef greet(name):\n\treturn 'olá ' + run(name)\n"


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("latin-1"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-32"),
        TEXT.encode() + b"\x1a",
        TEXT.replace("café", "+AGEAYgBj- ~{ab~} encoding='latin-1'").encode(),
        TEXT.replace("café", "coding: utf-8").encode("latin-1"),
        TEXT.replace("café", "coding: no-such-thing").encode(),
        TEXT.replace("café", "coding: rot13").encode(),
        TEXT.replace("café", "coding: utf-16").encode(),
        TEXT.replace("café", "\0").encode(),
        TEXT.replace("café", "a\x0cb\u2028c\x85").encode(),
    ],
    ids=range(16),
)
def test_however_a_file_is_saved_it_lowers_the_same(data):
    (file,) = snapshot_of([SourceFile("a.py", data)]).files
    assert LANGUAGES.lower(file) == LANGUAGES.lower(SourceFile("a.py", TEXT.encode()))


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\x1a\ufeff")))
def test_valid_utf8_is_read_as_that_whatever_it_declares(text):
    assert decode_source(f"# coding: cp1252\n{text}".encode()) == f"# coding: cp1252\n{text}"


def test_any_bytes_decode_to_text_that_can_be_stored():
    for data in (bytes(range(256)), b"\xff\xfe\x00\xd8a", b"# coding: utf-7\n+2AA-"):
        assert b"\0" not in decode_source(data).encode()


@pytest.mark.parametrize(("word", "encoding"), [("表", "shift_jis"), ("привет", "cp1251"), ("größe", "cp1252")])
def test_a_coding_line_is_followed(word, encoding):
    text = f"# coding: {encoding}\nrun('{word}')\n"
    assert decode_source(text.encode(encoding)) == text
