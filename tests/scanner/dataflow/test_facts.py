import msgspec

from scanner.dataflow.facts import FlowFacts, flow_facts
from scanner.model.ir import UnitId
from tests.support.flows import program_of

FILES = {
    "views.py": """
        import html
        from django.shortcuts import render
        from books import find, wanted
        def search(request):
            return render(request, "search.html", {"rows": find(html.escape(wanted(request)))})
    """,
    "books.py": """
        from django.db import connection
        def wanted(request):
            return request.GET["title"]
        def find(title):
            return connection.cursor().execute(f"SELECT * FROM book WHERE title = '{title}'")
    """,
}
SEARCH, FIND = UnitId("views.py", "search"), UnitId("books.py", "find")


def test_a_caller_is_told_what_its_callees_do_and_what_its_libraries_protect():
    assert flow_facts(program_of(FILES), (SEARCH,)).describe() == [
        "Flow: find (books.py) builds `title` into a SQL statement",
        "Flow: find (books.py) returns data from the database",
        "Flow: wanted (books.py) returns data from the query string",
        "By default: Django escapes what templates output, except through `|safe`, `mark_safe` or `autoescape off`.",
    ]


def test_a_callee_is_told_what_reaches_it():
    assert flow_facts(program_of(FILES), (FIND,)).describe()[0] == (
        "Flow: `title` in find can hold data from the query string, read in books.py (passes through `html.escape`)"
    )


def test_facts_survive_encoding():
    facts = flow_facts(program_of(FILES), (FIND, SEARCH))
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(facts), type=FlowFacts) == facts


def test_a_test_that_calls_the_code_changes_nothing():
    test = "from books import find\ndef test_find(request):\n    find(request.POST['x'])"
    assert flow_facts(program_of(FILES | {"tests/test_books.py": test}), (FIND,)) == flow_facts(
        program_of(FILES), (FIND,)
    )
