import html
import re

import pytest
from django.template.loader import render_to_string
from hypothesis import example, given, settings
from hypothesis import strategies as st

from flawdash.ui.highlight import highlight_lines
from flawdash.ui.templatetags.ui import code, diff, duration, percent, prose
from scanner.model.printable import printable

pieces = st.sampled_from(
    ["\n", '"""', "'", "<b>", "</span>", "&amp;", "# ", "{{ x }}", "\r", "\u202e", "\ufeff", "é\t"]
)


@settings(max_examples=80)
@given(st.lists(pieces).map("".join), st.sampled_from(["a.py", "a.js", "a.html", "a.php", "Makefile"]))
@example("\ufeff\ufeffx", "a.py")
def test_highlighting_keeps_every_line_as_text(text, path):
    stripped = [re.sub(r'<span class="\w">|</span>', "", line) for line in highlight_lines(text, path)]
    assert not any("<" in line for line in stripped)
    assert [html.unescape(line) for line in stripped] == printable(text).lstrip("\ufeff").split("\n")


def test_code_is_numbered_and_marked():
    rendered = code("def f():\n    pass\n", "a.py", first_line=7, marks=[8])
    assert re.findall(r'class="line (\w*)" data-line="(\d+)"', rendered) == [("", "7"), ("marked", "8")]
    assert '<span class="k">def</span>' in rendered


def test_a_diff_signs_its_lines_and_escapes_them():
    rendered = diff("a\n<b>", "a\n<i>")
    assert re.findall(r'data-line="(.)"><code>(.*?)<', rendered) == [("−", "&lt;b&gt;"), ("+", "&lt;i&gt;")]
    assert "identical" in diff("a", "a")


@pytest.mark.parametrize(
    ("rate", "words"),
    [(0.964, "96.4%"), (1.0, "100.0%"), (0.99999, "99.9%"), (0.00001, "0.1%"), (0, "0.0%"), (None, "not measured")],
)
def test_a_rate_is_never_rounded_to_always_or_never(rate, words):
    assert percent(rate) == words


def test_prose_reads_code_spans_and_no_other_markup():
    assert prose("<b> calls `f('<i>')` and `") == "&lt;b&gt; calls <code>f(&#x27;&lt;i&gt;&#x27;)</code> and `"


def test_durations():
    words = [duration(seconds) for seconds in (0.0012, 0.25, 0.9999, 59.99, 3700)]
    assert words == ["1.2 ms", "250 ms", "1.0 s", "1 min 0 s", "1 h 1 min"]


def test_the_page_for_a_server_error_needs_no_request():
    assert "Something went wrong" in render_to_string("500.html")
