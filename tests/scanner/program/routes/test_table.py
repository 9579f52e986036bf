import msgspec
import pytest

from scanner.checks import structural_claims
from scanner.checks.guards.facts import AccessFacts, access_facts
from scanner.checks.guards.table import guarded_routes
from scanner.context.layout import Layout
from scanner.context.workspace import Workspace
from scanner.languages import LANGUAGES
from scanner.model.ir import UnitId
from tests.support.flows import program_of, source_files

URLS = """
from django.contrib.auth.decorators import login_required
from django.urls import path
import views
urlpatterns = [
    path("first/", login_required(views.first)),
    path("second/", views.second),
]
"""
VIEWS = "def first(request): ...\ndef second(request): ...\n"
FILES = {"urls.py": URLS, "views.py": VIEWS}
EDITS = [
    {"urls.py": URLS.replace("views.second", "login_required(views.second)")},
    {"urls.py": "urlpatterns = []"},
    {"views.py": "def first(request): ..."},
    {"views.py": VIEWS.replace("def second(request): ...", "def second(request):\n    assert request.user.is_staff")},
    {"views.py": VIEWS + "def third(request): ..."},
]


@pytest.mark.parametrize("pipeline", ["anchor", "graph"])
@pytest.mark.parametrize("symbol", ["first", "second"])
def test_an_unrelated_route_leaves_a_handlers_prompt_alone(pipeline, symbol):
    def prompt(files):
        [chunk] = Workspace(program_of(files)).chunks_reviewing("views.py", symbol, pipeline, Layout())
        return chunk.text

    more = {
        "urls.py": URLS.replace("= [", '= [\n    path("third/", views.third),'),
        "views.py": "def third(request): ...\n" + VIEWS,
    }
    assert f'"{symbol}/"' in prompt(FILES)
    assert prompt(more) == prompt(FILES)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_program_has_the_routes_of_a_fresh_one(edit):
    before = program_of(FILES)
    assert len(guarded_routes(before).routes) == 2
    fresh = guarded_routes(program_of(FILES | edit)).routes
    assert guarded_routes(before.with_modules(map(LANGUAGES.lower, source_files(edit)))).routes == fresh


def test_the_header_tells_of_the_siblings_of_an_open_route_and_can_be_stored():
    facts = access_facts(program_of(FILES), (UnitId("views.py", "second"),))
    assert facts.describe() == [
        "Serves ANY /second/ (django); guards on the way: none recognised",
        "Guards on other routes of this file: login_required",
    ]
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(facts), type=AccessFacts) == facts


def handler(body, rest=""):
    return f"from flask import Flask, request\napp = Flask('a')\n@app.route('/<id>')\ndef index(id):\n{body}\n{rest}"


def nested(inner):
    return "    return " + "str(" * 55 + inner + ")" * 55


@pytest.mark.parametrize(
    "source",
    [
        handler(
            "    v0 = id\n" + "".join(f"    v{n + 1} = v{n}\n" for n in range(1500)) + "    return User.get(v1500)"
        ),
        handler(
            "    return f0(id)", "".join(f"def f{n}(request):\n    return f{n + 1}(request)\n" for n in range(1500))
        ),
        handler(nested("f0(id)"), "".join(f"def f{n}(request):\n{nested(f'f{n + 1}(request)')}\n" for n in range(6))),
        handler(
            "    return index(id)", "a, b = Blueprint(), Blueprint()\na.register_blueprint(b)\nb.register_blueprint(a)"
        ),
    ],
    ids=["variables", "calls", "nesting", "cycles"],
)
def test_long_chains_and_cycles_end(source):
    program = program_of({"app.py": source})
    assert [route.label for route in guarded_routes(program).routes] == ["GET /<id>"]
    assert {claim.cwe for claim in structural_claims(program, (UnitId("app.py", "index"),), None)} <= {639}
