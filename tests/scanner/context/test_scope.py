from scanner.judges.protocol import Unasked
from scanner.scan.inputs import load_rules
from scanner.scan.options import ScanOptions
from scanner.scan.pipeline import prepare
from tests.support.shop import snapshot_from, workspace_of

APP = {
    "app.py": """\
        import os
        import acme
        from flask import Flask, render_template, request
        from flask_sqlalchemy import SQLAlchemy
        from models import Member
        app = Flask(__name__)
        @app.post("/bio")
        def edit():
            member = Member.query.first()
            member.bio = request.form["bio"]
            return render_template("plain.html", member=member)
        @app.get("/bio")
        def show():
            return render_template("bio.html", member=Member.query.first())
        @app.post("/login")
        def login():
            return str(acme.find(request.form["name"]).check_password(request.form["password"]))
        def pack(name):
            os.system("zip " + name)
        def settled(name):
            os.system("tar " + name)  # flawdash: ignore[CWE-78] only ours
        def uptime():
            os.system("uptime")
        def report(text):
            return acme.execute(text)
        def double(number):
            return 2 * number
        """,
    "models.py": """\
        from flask_sqlalchemy import SQLAlchemy
        db = SQLAlchemy()
        class Member(db.Model):
            def check_password(self, given):
                return given == self.password
        """,
    "config.py": "SESSION_COOKIE_SECURE = True\n",
    "templates/base.html": "<html>{% block main %}{% endblock %}</html>",
    "templates/plain.html": '{% extends "base.html" %}{% block main %}<p>{{ member.bio }}</p>{% endblock %}',
    "templates/bio.html": '{% extends "base.html" %}{% block main %}<p>{{ member.bio|safe }}</p>{% endblock %}',
    "migrations/0001.py": "import os\ndef up(name):\n    os.remove(name)\n",
    "tests/test_app.py": "def test_password():\n    assert 1\n",
}


def chunks(scope):
    return prepare(snapshot_from(APP), Unasked(), load_rules(), ScanOptions(scope=scope)).chunks()


def text_of(files, path, symbol):
    [chunk] = workspace_of(files).chunks_reviewing(path, symbol, "graph")
    return chunk.text


def test_each_scope_holds_the_one_before_and_risky_leaves_out_what_is_harmless():
    findings, risky, everything = map(chunks, ("findings", "risky", "all"))
    assert {chunk.text for chunk in findings} < {chunk.text for chunk in risky} < {chunk.text for chunk in everything}
    asked = [chunk.symbols[0] for chunk in findings if chunk.question.cwe == 78]
    assert asked == ["pack"]
    assert {(chunk.path, *chunk.symbols) for chunk in risky if not chunk.question} == {
        *(("app.py", name) for name in ("edit", "show", "login", "pack", "settled", "report")),
        ("models.py", "Member.check_password"),
        ("config.py", "<module>"),
        ("templates/bio.html", "<module>"),
    }


def test_a_page_is_attached_and_called_unescaped_only_where_it_is():
    escaped, raw = text_of(APP, "app.py", "edit"), text_of(APP, "app.py", "show")
    assert "unescaped" not in escaped and "{%" not in escaped
    assert "passes `member` to a page, unescaped" in raw and "bio|safe" in raw and "<html>" not in raw


def test_an_escaped_value_in_a_script_is_not_called_unescaped():
    text = text_of(APP | {"templates/bio.html": "<script>show({{ member.bio }})</script>"}, "app.py", "show")
    assert "passes `member` to a script" in text and "unescaped" not in text


def test_a_question_shows_its_own_route_and_not_the_whole_table():
    files = {
        "urls.py": """\
            from django.urls import path
            import views
            urlpatterns = [
                path("login/", views.login),
                path("help/", views.manual),
            ]
            """,
        "views.py": """\
            from django.contrib.auth import authenticate
            def login(request):
                return authenticate(username=request.POST["name"], password=request.POST["password"])
            def manual(request):
                return 2
            """,
    }
    [chunk] = prepare(snapshot_from(files), Unasked(), load_rules(), ScanOptions(scope="findings")).chunks()
    assert 'path("login/", views.login)' in chunk.text and "manual" not in chunk.text


def test_a_page_names_its_own_routes_and_who_writes_its_field():
    text = text_of(APP, "templates/bio.html", "<module>")
    assert "Reached from GET /bio" in text and "POST /bio" not in text
    assert "A field named `bio` is set from the request by edit (app.py)" in text


def test_a_login_comes_with_its_password_check_and_what_is_known_of_csrf():
    text = text_of(APP, "app.py", "login")
    assert "return given == self.password" in text
    assert "no CSRF defence recognised" in text


def test_a_view_comes_with_the_method_of_its_mixin_that_guards_it():
    source = """\
        from django.views import View
        class Members:
            def test_func(self):
                return self.request.user.is_member
        class Orders(Members, View):
            def get(self, request):
                return 1
        """
    assert "user.is_member" in text_of({"views.py": source}, "views.py", "Orders.get")
