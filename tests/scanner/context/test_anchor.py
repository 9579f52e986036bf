from scanner.context.anchor import MAX_REVIEW_CHARACTERS
from scanner.context.layout import Layout
from tests.support.shop import SHOP, demo_files, edited, workspace_of

DEFAULT = Layout()


def text_of(files, path, symbol, pipeline="anchor", layout=DEFAULT):
    [chunk] = workspace_of(files).chunks_reviewing(path, symbol, pipeline, layout)
    return chunk.text


def test_a_chunk_holds_what_its_symbol_depends_on_across_files_and_nothing_else():
    text = text_of(SHOP, "shop/views.py", "search")
    for needed in ('@app.route("/search")', "from flask import request", "def find_products", 'TABLE = "products"'):
        assert needed in text
    for unrelated in ("import os", "login_required", "count_products", "def ping"):
        assert unrelated not in text


def test_a_route_brings_its_own_registration_and_its_middleware():
    files = {
        "store/settings.py": 'ROOT_URLCONF = "store.urls"\nMIDDLEWARE = ["store.gate.StaffOnly"]\n',
        "store/gate.py": """\
            from django.http import HttpResponseForbidden
            class StaffOnly:
                def __call__(self, request):
                    if not request.user.is_staff:
                        return HttpResponseForbidden()
                    return self.get_response(request)
            """,
        "store/urls.py": """\
            from django.urls import path
            from store import views
            urlpatterns = [
                path("orders/", views.orders),
                path("help/", views.manual),
            ]
            """,
        "store/views.py": "def orders(request):\n    return 1\ndef manual(request):\n    return 2\n",
    }
    text = text_of(files, "store/views.py", "orders")
    assert 'path("orders/", views.orders)' in text
    assert "request.user.is_staff" in text
    assert "help/" not in text


def test_over_budget_far_definitions_shrink_and_the_chunk_says_what_it_left_out():
    padding = "".join(f"    x += {number}\n" for number in range(100))
    source = f"LONG = {'a' * 900!r}\ndef far(x):\n{padding}"
    source += "def near(x):\n    return far(x) + LONG\ndef top(x):\n    near(far(x), LONG)\n"
    text = text_of({"a.py": source}, "a.py", "top", layout=Layout(budget_tokens=200))
    assert "return far(x) + LONG" in text
    assert "--- a.py: far (signature only) ---\ndef far(x):\n" in text
    assert "x += 1" not in text
    assert "left out for length: LONG (a.py)" in text


def test_the_header_names_callers_entry_points_and_guards():
    files = edited(SHOP, "shop/views.py", "def search", "@login_required\ndef search")
    text = text_of(files, "shop/queries.py", "find_products", "graph")
    assert "Called by search in shop/views.py, an entry point" in text
    assert "Reached from GET /search; guards on the way: login_required" in text
    assert "Called by" not in text_of(files, "shop/queries.py", "find_products", "anchor")


def test_no_header_hints_at_a_verdict():
    for chunk in workspace_of(demo_files("storefront")).chunks("graph"):
        header = "\n".join(chunk.header.describe()).lower()
        assert not [word for word in ("cwe", "vulnerab", "flaw", "injection", "exploit") if word in header]


def test_a_very_long_symbol_is_reviewed_in_parts_that_cover_it():
    source = "def long(x):\n" + "".join(f"    x = x + {number} + {'1' * 60}\n" for number in range(1500))
    chunks = workspace_of({"a.py": source}).chunks("anchor")
    assert len(chunks) == 3
    assert all(len(chunk.text) < MAX_REVIEW_CHARACTERS + 500 and "def long(x):" in chunk.text for chunk in chunks)
    assert {site.row for chunk in chunks for site, _ in chunk.sections[-1].rows()} == set(range(1501))


def test_a_sink_is_shown_by_its_own_chunk_and_by_its_callers():
    chunks = workspace_of(SHOP).chunks_showing("shop/queries.py", "find_products", "anchor")
    assert [chunk.symbols for chunk in chunks] == [("find_products",), ("search",)]


def test_reordering_changes_the_text_and_not_the_ir():
    [chunk] = workspace_of(SHOP).chunks_reviewing("shop/views.py", "search", "graph")
    orders = [chunk.reordered(seed) for seed in range(8)]
    assert len({order.text for order in orders}) > 1
    assert {repr(order.modules()) for order in orders} == {repr(chunk.modules())}


def test_two_imports_of_one_name_keep_their_order():
    imports = ["from xml.dom.minidom import parseString", "from defusedxml.minidom import parseString"]
    for order in (imports, imports[::-1]):
        source = "\n".join(order) + "\ndef read(text):\n    return parseString(text)\n"
        assert "\n".join(order) in text_of({"a.py": source}, "a.py", "read")
