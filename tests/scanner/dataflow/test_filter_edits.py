"""A template does not import its filters, so a rescan must notice in other ways that one has changed."""

import pytest

from scanner.scan.cache import Cache
from tests.support.shop import scan_of

HEAD = "import bleach\nfrom django import template\nregister = template.Library()\n"
CLEANING = HEAD + '@register.filter(name="rich")\ndef show(text):\n    return bleach.clean(text)\n'
EDITS = [
    (CLEANING, 0),
    (CLEANING.replace('"rich"', '"other"'), 1),
    (CLEANING, 0),
    (CLEANING.replace("bleach.clean(text)", "text"), 1),
    (HEAD, 1),
    (CLEANING, 0),
    (CLEANING.replace('@register.filter(name="rich")\n', ""), 1),
]


@pytest.mark.parametrize("edits", [EDITS, EDITS[::-1]], ids=["forwards", "backwards"])
def test_a_rescan_follows_edits_to_a_filter(edits, tmp_path):
    for library, flaws in edits:
        files = {
            "club/templatetags/prose.py": library,
            "club/templates/member.html": "{% load prose %}<p>{{ member.bio|rich|safe }}</p>\n",
        }
        warm = scan_of(files, Cache(tmp_path)).findings
        assert warm == scan_of(files).findings
        assert len(warm) == flaws
