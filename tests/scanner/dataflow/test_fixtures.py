"""Each folder of fixtures is a program. `# flaw: CWE` marks what must be found, and nothing else may be."""

from pathlib import Path

import pytest

from scanner.scan.inputs import read_tree
from tests.support.flows import flows_in, marked

PROGRAMS = sorted((Path(__file__).parent / "fixtures").iterdir())


@pytest.mark.parametrize("folder", PROGRAMS, ids=lambda folder: folder.name)
def test_finds_the_marked_flaws_and_spares_their_safe_twins(folder):
    snapshot = read_tree(folder)
    flaws, twins = marked(snapshot, "flaw"), marked(snapshot, "ok")
    findings = flows_in(snapshot)

    assert flaws and twins
    assert {(finding.path, finding.line, finding.cwe) for finding in findings} == flaws
    for finding in findings:
        assert (finding.evidence[0].role, finding.evidence[-1].role) == ("source", "sink")
        assert finding.risk and finding.fix


@pytest.mark.parametrize(
    ("route", "value", "severity"),
    [("<name>", "name", "low"), ("<path:name>", "name", "high"), ("<name>", "unquote(name)", "high")],
)
def test_one_segment_of_a_route_is_a_lesser_flaw_until_it_is_decoded(route, value, severity):
    text = f"""
        from urllib.parse import unquote
        from flask import Flask
        app = Flask(__name__)
        @app.get("/files/{route}")
        def read(name):
            return open("/srv/" + {value}).read()
    """
    assert [finding.severity for finding in flows_in({"app.py": text})] == [severity]


@pytest.mark.parametrize(
    ("setting", "lines"),
    [('TEMPLATES = [{\n"OPTIONS": {"autoescape": False}}]', [2]), ("app.jinja_env.autoescape = False", [])],
)
def test_auto_escaping_is_off_for_one_engine_and_the_evidence_says_where(setting, lines):
    view = """
        from django.shortcuts import render
        def hello(request):
            return render(request, "hello.html", {"name": request.GET["name"]})
    """
    findings = flows_in({"settings.py": setting, "views.py": view, "templates/hello.html": "<p>{{ name }}</p>"})
    assert len(findings) == len(lines)
    assert [step.line for finding in findings for step in finding.evidence if step.path == "settings.py"] == lines


@pytest.mark.parametrize(("own", "count"), [("Blueprint('notes', __name__)", 0), ("Flask(__name__)", 1)])
def test_a_package_shares_the_escaping_of_its_application(own, count):
    server = "from flask import Flask\napp = Flask(__name__)\napp.jinja_env.autoescape = True"
    view = f"""
        from flask import Blueprint, Flask, render_template, request
        notes = {own}
        @notes.get("/")
        def hello():
            return render_template("hello.jinja", name=request.args["name"])
    """
    files = {"core/server.py": server, "notes/views.py": view, "notes/templates/hello.jinja": "<p>{{ name }}</p>"}
    assert len(flows_in(files)) == count


def test_an_unsure_link_gives_no_high_confidence():
    text = """
        import settings, subprocess
        from flask import request
        def ping():
            words = list(settings.PING)
            words.append(request.args["host"])
            subprocess.run(words)
            subprocess.run(request.args["line"].split())
        class Reports:
            def export_ledger(self, name):
                subprocess.run("export " + name, shell=True)
        def export(anything):
            anything.export_ledger(request.args["name"])
    """
    findings = sorted(flows_in({"app.py": text}), key=lambda finding: finding.line)
    assert [finding.confidence for finding in findings] == ["medium", "high", "medium"]


@pytest.mark.parametrize(("unescaped", "folder"), [(0, "jinja2"), (1, "templates")])
def test_of_two_engines_each_has_its_own_templates(unescaped, folder):
    backends = ("django.template.backends.jinja2.Jinja2", "django.template.backends.django.DjangoTemplates")
    engines = [{"BACKEND": each, "APP_DIRS": True} for each in backends]
    engines[unescaped]["OPTIONS"] = {"autoescape": False}
    view = """
        from django.shortcuts import render
        def hello(request):
            render(request, "a.html", {"name": request.GET["a"]})
            render(request, "b.html", {"name": request.GET["b"]})
    """
    pages = dict.fromkeys(("jinja2/a.html", "templates/b.html"), "<p>{{ name }}</p>")
    [finding] = flows_in({"settings.py": f"TEMPLATES = {engines}", "views.py": view, **pages})
    assert finding.path.startswith(folder)


@pytest.mark.parametrize(("release", "lines"), [("6.0.4", [4]), ("6.1.0", [])])
def test_iterparse_resolves_entities_until_the_release_that_stopped_it(release, lines):
    text = """
        from flask import request
        from lxml import etree
        def read():
            return list(etree.iterparse(request.files["f"]))
    """
    findings = flows_in({"app.py": text, "requirements.txt": f"lxml=={release}"})
    assert [finding.line for finding in findings] == lines


@pytest.mark.parametrize(
    ("release", "setting", "found"),
    [("1.0.0", "", 1), ("0.52.1", "", 0), ("1.0.0", "templates.env.autoescape = True", 0)],
)
def test_starlette_stopped_escaping_templates_that_are_not_named_as_html(release, setting, found):
    text = f"""
        from starlette.templating import Jinja2Templates
        templates = Jinja2Templates("templates")
        {setting}
        def hello(request):
            return templates.TemplateResponse(request, "hello.j2", {{"name": request.query_params["name"]}})
    """
    files = {"app.py": text, "templates/hello.j2": "<p>{{ name }}</p>", "requirements.txt": f"starlette=={release}"}
    assert len(flows_in(files)) == found


@pytest.mark.parametrize(
    ("engine", "setting", "found"),
    [("twig", "", 1), ("twing", "", 0), ("twig", 'app.set("twig options", { autoescape: true });', 0)],
)
def test_twig_escapes_nothing_until_it_is_told_to(engine, setting, found):
    text = f"""
        const app = require("express")();
        {setting}
        app.get("/", (req, res) => res.render("hello", {{ name: req.query.name }}));
    """
    manifest = f'{{"dependencies": {{"{engine}": "^1.17.0"}}}}'
    assert len(flows_in({"app.js": text, "views/hello.twig": "<p>{{ name }}</p>", "package.json": manifest})) == found
