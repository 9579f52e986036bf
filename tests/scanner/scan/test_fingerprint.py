import pytest

from tests.support.shop import SHOP, edited, scan_of

PING = '    os.system("ping -c 1 " + host)\n'


def hashes(files, cwe, *names):
    return [tuple(getattr(f, name) for name in names) for f in scan_of(files).findings if f.cwe == cwe]


@pytest.mark.parametrize(
    "rewritten",
    ["    # check the host\n\n" + PING, "    os.system(\n        'ping -c 1 '\n        + host,\n    )\n"],
    ids=["inserted lines", "reformatted"],
)
def test_layout_changes_no_hash(rewritten):
    names = "fingerprint", "body_hash", "sink_hash", "flow_hash"
    assert hashes(edited(SHOP, "shop/views.py", PING, rewritten), 78, *names) == hashes(SHOP, 78, *names) != []


@pytest.mark.parametrize(
    ("old", "new"), [("find_products", "lookup"), ("queries", "storage"), ("term", "needle"), ("TABLE", "SOURCE")]
)
def test_a_rename_changes_none_of_the_hashes_that_findings_are_matched_again_by(old, new):
    renamed = {path.replace(old, new): text.replace(old, new) for path, text in SHOP.items()}
    names = "body_hash", "sink_hash", "flow_hash"
    assert hashes(renamed, 89, *names) == hashes(SHOP, 89, *names) != []


@pytest.mark.parametrize(
    ("old", "new"),
    [('request.args["host"]', 'request.cookies["host"]'), ("os.system", "os.popen"), ("@login_required\n", "")],
    ids=["source", "sink", "guard"],
)
def test_a_change_on_the_flow_changes_its_hash(old, new):
    [after], [before] = hashes(edited(SHOP, "shop/views.py", old, new), 78, "flow_hash"), hashes(SHOP, 78, "flow_hash")
    assert after != before


def test_an_unrelated_statement_changes_the_body_hash_alone():
    files = edited(SHOP, "shop/views.py", PING, "    attempts = 1\n" + PING)
    assert hashes(files, 78, "fingerprint", "flow_hash") == hashes(SHOP, 78, "fingerprint", "flow_hash")
    assert hashes(files, 78, "body_hash") != hashes(SHOP, 78, "body_hash")


def test_two_alike_findings_stay_two_when_the_first_is_fixed():
    twice = edited(SHOP, "shop/views.py", PING, PING + '    host = request.args["other"]\n' + PING)
    first, second = hashes(twice, 78, "fingerprint")
    assert first != second
    assert hashes(edited(twice, "shop/views.py", 'request.args["host"]', '"localhost"'), 78, "fingerprint") == [second]
