import pytest

from scanner.judges.quotes import locate
from scanner.judges.reply import Reported, UnreadableReply
from scanner.model.ir import Site
from tests.support.presentations import SEARCH, presenting, section

WRAPPED = 'def run(name):\n    log("start")\n    subprocess.run(\n        "ls " + name,\n        shell=True,\n    )'


def sites(shown, *quotes, symbol=""):
    return [claim.site for claim in locate([Reported(quote, "", 89, "high", symbol) for quote in quotes], shown)]


@pytest.mark.parametrize(
    "quote",
    [
        "subprocess.run(",
        'subprocess.run("ls " + name, shell=True,)',
        "subprocess.run(\n  'ls ' + name,",
        "`subprocess.run(`",
        "subprocess.run(..., shell=True)",
    ],
)
def test_finds_a_quote_however_it_is_spaced(quote):
    assert sites(presenting(section("run", WRAPPED)), quote) == [Site("shop.py", "run", 2)]


@pytest.mark.parametrize("quote", ["os.system(name)", "(", "sql", "...", "``", "--- shop.py (under review) ---"])
def test_a_quote_that_is_not_a_line_of_the_code_spoils_the_reply(quote):
    with pytest.raises(UnreadableReply, match="not shown"):
        sites(presenting(), "cursor.execute(sql)", quote)


@pytest.mark.parametrize("seed", range(4))
def test_the_code_under_review_comes_first_in_any_order(seed):
    shown = presenting(section("helper", SEARCH, "context", "a.py"), section("search", SEARCH)).reordered(seed)
    assert sites(shown, "cursor.execute(sql)") == [Site("shop.py", "search", 2)]


def test_a_sink_in_the_context_is_found_there():
    shown = presenting(section("view", "def view(r):\n    search(r)"), section("search", SEARCH, "context", "db.py"))
    assert sites(shown, "cursor.execute(sql)") == [Site("db.py", "search", 2)]


def test_lines_that_read_alike_are_told_apart():
    shown = presenting(section("A.find", SEARCH), section("B.list", SEARCH))
    assert sites(shown, "cursor.execute(sql)", symbol="list") == [Site("shop.py", "B.list", 2)]
    assert [site.key for site in sites(shown, *["cursor.execute(sql)"] * 3)] == ["A.find", "B.list"]


def test_a_whole_line_beats_part_of_an_earlier_one():
    shown = presenting(section("f", "def f(x):\n    safe_eval(x)\n    eval(x)"))
    assert sites(shown, "eval(x)") == [Site("shop.py", "f", 2)]
