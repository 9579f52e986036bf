"""What is shown by default, and what is kept only as a lead."""

import pytest

from scanner.formats.terminal import to_text
from scanner.judges.builtin import BuiltinJudge
from scanner.scan.gate import Baseline, apply_gate
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.pipeline import scan
from tests.support.flows import source_files

FLASK = (
    "import os, random, requests\nfrom flask import Flask, render_template, request\n"
    "from corp import admin_required, login_required\napp = Flask(__name__)\n"
)
SHELL = f"{FLASK}@app.get('/')\ndef run():\n    os.system(request.args['c'])"
FETCH = FLASK + "@app.get('/')\n@{}\ndef fetch():\n    requests.get(request.args['u'])"
OPEN_FETCH = FETCH.format("login_required")
VISIT = FLASK + (
    "@app.post('/a')\n@login_required\ndef a(): pass\ndef count(): db.session.commit()\n@app.{}('/b')\ndef b(): count()"
)
PAGE = FLASK + "@app.get('/')\ndef page():\n    return render_template('p.html', post=db.session.query(Post).first())"
PAGE = PAGE.replace("app = ", "from flask_sqlalchemy import SQLAlchemy\ndb = SQLAlchemy()\napp = ")
SHOWN = {"app.py": PAGE, "templates/p.html": "<p>{{ post.body|safe }}</p>"}
RESOLVERS = """module.exports = {{ Mutation: {{
  add(parent, args, context) {{ {} return Note.create({{}}); }},
  drop(parent, args, context) {{ return Note.deleteMany({{}}); }},
}} }};"""
LISTENERS = """require("socket.io")(80).on("connection", (socket) => {{
  socket.on("add", async (text) => {{ {} await Note.create({{}}); }});
  socket.on("drop", async (id) => {{ await Note.deleteMany({{}}); }});
}});"""
EVENTS = """from flask_socketio import SocketIO
from flask_login import login_required
socketio = SocketIO()
@socketio.on("add")
{}
def add(data): db.session.commit()
@socketio.on("drop")
def drop(data): Note.query.delete()"""
MUTATIONS = """import strawberry
@strawberry.mutation({})
def add(number: int): pass
@strawberry.mutation
def drop(number: int): Order.objects.filter(pk=number).delete()"""
HOST = OPEN_FETCH.replace("request.args['u']", "checked(request.args['u'])") + (
    "\nfrom urllib.parse import urlparse\ndef checked(url):\n    parts = urlparse(url)\n"
    "    if parts.scheme not in ('http', 'https') or {}:\n        raise ValueError(url)\n    return url"
)

ROUTE = FLASK + "@app.route('{}', methods=['{}'])\n{}\ndef view():\n    {}\n"
DROP = ROUTE.format("/notes", "POST", "", "wipe(g.rights)") + "def wipe(rights):\n    {}\n    Note.query.delete()"
LAYER = """const app = require("express")();
app.use("*", (req, res, next) => {{ {} }});
app.delete("/notes", async (req, res) => {{ await Note.deleteMany({{}}); }});"""
OPEN = FLASK + "".join(f"@app.post('/n{n}')\ndef n{n}(): pass\n" for n in range(15))
WIPE = "@app.post('/wipe')\ndef wipe(): Note.query.delete()"
HOOK = "@app.before_request\ndef gate():\n    return corp.basicAuth(corp.users)\n"
SENT = "import corp\n" + ROUTE.format("/", "GET", "", "open({}).read()")
KEY = "SECRET_KEY = 'tulip42'"
BACK = ROUTE.format("/", "GET", "", "if fits(request.args['n']): return redirect(request.args['n'])").replace(
    "import Flask", "import redirect, Flask"
) + ("def fits(to):\n    return local(to.translate(corp.BLANKS))\ndef local(to):\n    return {}")
ECHO = "import flask\n" + ROUTE.format("/", "{}", "", "return '<p>' + request.form['n']")
DEPLOYED = {"Dockerfile": "FROM python", "views.py": ROUTE.format("/", "GET", "", "pass")}
RELAY = ROUTE.format("/", "GET", "", "load(request.args['p'])") + (
    "def load(name): find(name)\ndef find(name): read(name)\ndef read(name): open({}).read()"
)
UNPACK = "import tarfile\ndef unpack():\n    tarfile.open('/tmp/model.tar').extractall('/srv')"
FIND = "const app = require('express')();\napp.post('/', (req, res) => Note.findOne({{ key: req.body.{} }}));"
HOOKS = OPEN_FETCH.replace("requests.get(", "{}(") + "\ndef {}(url): requests.post(url)"
OWN_CIPHER = "def encrypt(text, key): return bytes(a ^ b for a, b in zip(text, key))"
UNCALLED = {"tools.py": "def load(source):\n    exec(source.read())"}
NOTE = {"templates/p.html": "<p>{{ note|safe }}</p>"}
TAB = ROUTE.format("/", "GET", "", "return render_template('p.html', **{})")
DISPATCH = "import corp\n" + ROUTE.format(
    "/", "GET", "", "name = request.args['n']\n    if not name.startswith('{}'): getattr(corp, name)()"
)
PARSE = """const {{ JSDOM }} = require("jsdom");
require("express")().post("/", (req, res) => {{ page.innerHTML = {}(req.body.page); }});"""
FOOTER = "footer.innerHTML = '<b>' + {}(location.href) + '</b>';"
LISTING = """function list() {{
  axios.get("/rows").then((reply) => {{ for (const row of reply.data) $("#rows").append(`<li>${{row.{}}}</li>`); }});
}}"""
BUILDER = ROUTE.format("/", "GET", "", "search({{'term': request.args['q'], 'size': request.args['n']}})") + (
    "def search(query): page(query)\ndef page(query): rows(query)\n"
    "def rows(query): cursor.execute('SELECT * FROM notes WHERE ' + {})"
)

MANY = {"pages.py": FLASK + "".join(f"@app.get('/p{n}')\ndef p{n}(): pass\n" for n in range(40))}
NOTES = FLASK + (
    "from flask_login import current_user\nclass Note:\n    owner_id = Column()\n"
    "@app.delete('/n/<id>')\n@login_required\ndef drop(id): Note.query.get(id).delete()\n"
    "@app.get('/n')\n@login_required\ndef listed(): return Note.query.filter_by({}).count()"
)
TOOLS = "from fastmcp import FastMCP\nFastMCP('notes').run(transport='sse', host='{}')"
EDITOR = "import {}\nclass Edit({}.UpdateView):\n    model = Note\nurlpatterns = [path('n/<pk>', Edit.as_view())]"

# A rule, a program in which it is a finding, and its twin in which it is a lead.
TWINS = {
    "an example": ("flow/ssrf", {"com/example/app.py": OPEN_FETCH}, {"examples/app.py": OPEN_FETCH}),
    "a key under a test for development": (
        "hardcoded-key",
        {"settings.py": "if not DEBUG:\n    SECRET_KEY = 'tulip42'"},
        {"settings.py": "if DEBUG:\n    SECRET_KEY = 'tulip42'"},
    ),
    "a key in the other branch": (
        "hardcoded-key",
        {"settings.py": "if STAGE == 'dev':\n    pass\nelse:\n    SECRET_KEY = 'tulip42'"},
        {"settings.py": "if STAGE != 'dev':\n    pass\nelse:\n    SECRET_KEY = 'tulip42'"},
    ),
    "a default that options replace": (
        "unverified-tls",
        {"a.js": "const client = require('request').defaults({ rejectUnauthorized: false });"},
        {"a.js": "const chosen = require('lodash').defaults(given, { rejectUnauthorized: false });"},
    ),
    "a resolver beside one with permissions": (
        "missing-guard",
        *({"schema.py": MUTATIONS.format(it)} for it in ("permission_classes=[Member]", "name='add'")),
    ),
    "a test": ("flow/command", {"app.py": SHELL}, {"tests/test_app.py": SHELL}),
    "a fetch for administrators": (
        "flow/ssrf",
        {"app.py": FETCH.format("login_required")},
        {"app.py": FETCH.format("admin_required")},
    ),
    "a host that is judged": (
        "flow/ssrf",
        {"app.py": HOST.format("parts.hostname == ''")},
        {"app.py": HOST.format("resolves_inside(parts.hostname)")},
    ),
    "a visit that is counted": ("missing-guard", {"app.py": VISIT.format("post")}, {"app.py": VISIT.format("get")}),
    "a field that nobody types": ("flow/html", SHOWN, SHOWN | {"templates/p.html": "<p>{{ post.views|safe }}</p>"}),
    "a project that cleans its HTML": ("flow/html", SHOWN, SHOWN | {"requirements.txt": "nh3==0.2.17"}),
    "an id that signs nobody in": (
        "weak-random",
        {"a.py": "import random\ndef f(reply):\n    session_id = random.random()\n    reply.sign_in(session_id)"},
        {"a.py": "import random\ndef f(job):\n    session_id = random.random()\n    job.start(session_id)"},
    ),
    "a default that is refused": (
        "hardcoded-password",
        {"a.py": "def f(password):\n    return password == 'tulip42'"},
        {"a.py": "def f(config):\n    return config.password == 'tulip42'"},
    ),
    "a check in a service": (
        "missing-authentication",
        {"a.py": DROP.format("")},
        {"a.py": DROP.format("rights.can('wipe')")},
    ),
    "middleware that may refuse": (
        "missing-authentication",
        {"a.js": LAYER.format("next();")},
        {"a.js": LAYER.format("return corp.bearerAuth(process.env.TOKEN)(req, next);")},
    ),
    "a hook that may refuse": (
        "missing-authentication",
        {"a.py": FLASK + WIPE},
        {"a.py": FLASK + HOOK + WIPE},
    ),
    "guards that are nowhere to be seen": ("missing-authentication", {"a.py": FLASK + WIPE}, {"a.py": OPEN + WIPE}),
    "an id that picks a record": (
        "flow/path",
        {"a.py": SENT.format("corp.tidy(request.args['id'])")},
        {"a.py": SENT.format("corp.shelf.pick(request.args['id']).location")},
    ),
    "a key for development": ("hardcoded-key", {"settings.py": KEY}, {"settings_dev.py": KEY}),
    "a key that production replaces": (
        "hardcoded-key",
        {"conf/base.py": KEY},
        {"conf/base.py": KEY, "conf/production.py": "SECRET_KEY = read_key()"},
    ),
    "a key that is refused": (
        "hardcoded-key",
        {"settings.py": KEY},
        {"settings.py": KEY, "start.py": "def start(config):\n    assert config.SECRET_KEY != 'tulip42'"},
    ),
    "a test of the target in a helper's helper": (
        "flow/redirect",
        {"a.py": BACK.format("len(to) < 99")},
        {"a.py": BACK.format("corp.parts(to).netloc == corp.HOST")},
    ),
    "an echo that no other site can ask for": (
        "flow/html",
        {"a.py": ECHO.format("POST")},
        {"a.py": ECHO.format("PUT")},
    ),
    "a hash that a protocol prescribes": (
        "fast-password-hash",
        {"accounts.py": "import hashlib\ndef f(password): return hashlib.md5(password)"},
        {"ntlm.py": "import hashlib\ndef f(password): return hashlib.md5(password)"},
    ),
    "uncalled code in an application": ("flow/code", UNCALLED, UNCALLED | DEPLOYED),
    "a library that an application carries": (
        "weak-cipher",
        {"lib/a.py": OWN_CIPHER} | DEPLOYED,
        {"static/libs/a.py": OWN_CIPHER} | DEPLOYED,
    ),
    "a part of a path that comes a long way": (
        "flow/path",
        DEPLOYED | {"views.py": RELAY.format("name")},
        DEPLOYED | {"views.py": RELAY.format("'files/' + name")},
    ),
    "an archive that no route brings": (
        "flow/archive",
        DEPLOYED
        | {"models.py": UNPACK, "views.py": "import models\n" + ROUTE.format("/", "GET", "", "models.unpack()")},
        DEPLOYED | {"models.py": UNPACK},
    ),
    "a variable of a context that was made from input": (
        "flow/html",
        NOTE | {"a.py": TAB.format("request.args")},
        NOTE | {"a.py": TAB.format("layout(request.args)")},
    ),
    "a dispatcher that keeps to public names": (
        "flow/reflection",
        {"a.py": DISPATCH.format("x")},
        {"a.py": DISPATCH.format("_")},
    ),
    "a page that a server parses": ("flow/html", {"a.js": PARSE.format("")}, {"a.js": PARSE.format("new JSDOM")}),
    "an address that a browser has encoded": (
        "flow/html",
        DEPLOYED | {"a.js": FOOTER.format("decodeURI")},
        DEPLOYED | {"a.js": FOOTER.format("")},
    ),
    "one field among those that a builder is given": (
        "flow/sql",
        DEPLOYED | {"views.py": BUILDER.format("query['term']")},
        DEPLOYED | {"views.py": BUILDER.format("compose(query)")},
    ),
    "a field of a reply that staff write": (
        "unescaped-text",
        DEPLOYED | {"static/a.js": LISTING.format("firstName")},
        DEPLOYED | {"static/a.js": LISTING.format("tag")},
    ),
    "an operator in the place of an id": (
        "flow/nosql",
        DEPLOYED | {"a.js": FIND.format("token")},
        DEPLOYED | {"a.js": FIND.format("noteId")},
    ),
    "a connection that is tried out": (
        "flow/ssrf",
        DEPLOYED | {"views.py": HOOKS.format("send_alert", "send_alert")},
        DEPLOYED | {"views.py": HOOKS.format("send_test_alert", "send_test_alert")},
    ),
    "records that no view keeps to their owner": (
        "missing-ownership-check",
        {"a.py": NOTES.format("owner_id=current_user.id")} | MANY,
        {"a.py": NOTES.format("done=False")} | MANY,
    ),
    "tools on the loopback address": (
        "missing-authentication",
        {"a.py": TOOLS.format("0.0.0.0")},
        {"a.py": TOOLS.format("127.0.0.1")},
    ),
    "a view of the host application": (
        "missing-authentication",
        {"a.py": EDITOR.format(*["django.views.generic"] * 2)},
        {"a.py": EDITOR.format(*["corp.views"] * 2)},
    ),
    "resolvers": (
        "missing-guard",
        {"resolvers.js": RESOLVERS.format("if (!context.user) throw new Error();")},
        {"resolvers.js": RESOLVERS.format("")},
    ),
    "listeners": ("missing-guard", {"a.js": LISTENERS.format("checkAuth(socket);")}, {"a.js": LISTENERS.format("")}),
    "events": ("missing-guard", {"a.py": EVENTS.format("@login_required")}, {"a.py": EVENTS.format("")}),
}


def scanned(files):
    rules = load_rules()
    return scan(snapshot_of(source_files(files)), BuiltinJudge(rules), rules)


@pytest.mark.parametrize(("rule", "likely", "unlikely"), TWINS.values(), ids=TWINS)
def test_a_doubtful_twin_is_kept_as_a_lead(rule, likely, unlikely):
    assert [finding.rule for finding in scanned(likely).findings] == [rule]
    doubtful = scanned(unlikely)
    assert not doubtful.findings
    assert rule in {finding.rule for finding in doubtful.hidden}


READ = ROUTE.format("/", "GET", "@{}", "open(request.args['p']).read()")
RUN = FLASK + "app.run({}debug=True)"
ADD = FLASK + "@app.get('/a')\n@login_required\ndef a(): pass\n@app.post('{}')\ndef b(**_): db.session.commit()"
SERVICE_KEY = "'" + "q8Zr4Lm2Xv7T" + "n1Bc6Kd9Wf3H" + "'"

# A program in which a finding is grave, and its twin in which it can do little harm.
MINOR = {
    "a file that an administrator names": (READ.format("login_required"), READ.format("admin_required")),
    "a file on the administrators' pages": (
        READ.format("login_required"),
        READ.format("permission_required('logs')").replace("'/'", "'/admin/logs'"),
    ),
    "a file whose name is begun": (
        READ.format("login_required").replace("open(", "open('reports/' + "),
        READ.format("login_required").replace("open(", "open('reports/week-' + "),
    ),
    "a test for a file": (READ.format("login_required"), ROUTE.format("/", "GET", "", "os.stat(request.args['p'])")),
    "a debugger on the loopback address": (RUN.format("host='0.0.0.0', "), RUN.format("")),
    "a stranger who only adds": (ADD.format("/notes/<id>").replace("**_", "id"), ADD.format("/notes")),
    "a shared default for a service's key": (
        f"MAPS_API_KEY = {SERVICE_KEY}",
        f"import os\nMAPS_API_KEY = os.getenv('MAPS', {SERVICE_KEY})",
    ),
    "a cookie that is echoed": (ECHO.format("POST"), ECHO.format("POST").replace("request.form", "request.cookies")),
}


@pytest.mark.parametrize(("grave", "minor"), MINOR.values(), ids=MINOR)
def test_what_can_do_little_harm_is_shown_with_low_severity(grave, minor):
    [before], [after] = (scanned({"app.py": each}).findings for each in (grave, minor))
    assert (before.rule, before.severity, after.severity) == (after.rule, "high", "low")


@pytest.mark.parametrize(("folder", "severity"), [("static", "medium"), ("spool", "low")])
def test_an_upload_matters_where_its_folder_is_served(folder, severity):
    save = f"file = request.files['f']\n    file.save('{folder}/' + secure_filename(file.filename))"
    view = "from werkzeug.utils import secure_filename\n" + ROUTE.format("/", "POST", "@login_required", save)
    findings = scanned(DEPLOYED | {"views.py": view}).findings
    assert [finding.severity for finding in findings if finding.rule == "flow/upload"] == [severity]


@pytest.mark.parametrize(("rest", "severity"), [("", "high"), ("def b(): a()", "high"), ("hooks = [a]", "critical")])
def test_code_that_nothing_runs_is_not_critical(rest, severity):
    [finding] = scanned({"app.py": DEPLOYED["views.py"] + "def a(): eval(request.args['e'])\n" + rest}).findings
    assert finding.severity == severity


def test_unrelated_files_change_no_finding():
    files = UNCALLED | DEPLOYED | {"app.py": READ.format("login_required")}
    before, after = scanned(files), scanned(files | {f"part{n}.py": "" for n in range(100)})
    assert (before.findings, before.hidden) == (after.findings, after.hidden)


@pytest.mark.parametrize(
    ("test", "is_flawed"),
    [("to and to not in PAGES", False), ("not (not to or to in PAGES)", False), ("g.strict and to not in PAGES", True)],
)
def test_a_check_that_is_skipped_only_for_an_empty_value_holds(test, is_flawed):
    body = f"to = request.args.get('n')\n    if {test}: to = '/'\n    return flask.redirect(to)"
    program = "import flask\nPAGES = ('/a', '/b')\n" + ROUTE.format("/", "GET", "", body)
    assert bool(scanned({"app.py": program}).findings) == is_flawed


@pytest.mark.parametrize(
    "program",
    [
        "import pickle\n" + ROUTE.format("/", "POST", "", "pickle.loads(pickle.dumps(request.json))"),
        "from corp import config\nSECRET_KEY = config.get('site', 'secret')",
        "import corp\ncorp.HeaderParser([], verify=False)",
    ],
)
def test_what_only_looks_like_a_flaw_is_not_even_a_lead(program):
    result = scanned({"app.py": program})
    assert not (result.findings or result.hidden)


@pytest.mark.parametrize(
    ("usual", "own", "rule"),
    [("@login_required\n", "", "missing-guard"), ("@admin_required\n", "@login_required\n", "missing-role-check")],
)
def test_a_route_that_asks_for_less_than_its_siblings_is_found(usual, own, rule):
    def rules(siblings):
        view = "@app.put('/n/<name>/{0}')\n{1}def {0}(name): {2}\n"
        views = "".join(view.format(f"v{n}", usual, "pass") for n in range(siblings))
        odd = view.format("odd", own, "db.session.commit()" if own else "corp.run(name)")
        return [(each.rule, each.symbol) for each in scanned({"a.py": FLASK + views + odd}).findings]

    assert rules(3) == [(rule, "odd")]
    assert not rules(2)


def test_a_password_is_shown_only_if_the_page_is_given_one():
    def rules(entries):
        view = ROUTE.format("/", "GET", "", f"return render_template('p.html', account={{{entries}}})")
        page = "{{ account.login }} {{ account.password }}"
        return [each.rule for each in scanned({"a.py": view, "templates/p.html": page}).findings]

    assert "data-exposure" in rules("'login': row.login, 'password': row.password")
    assert not rules("'login': row.login")


def test_a_hook_is_not_the_guard_where_other_routes_add_their_own():
    guarded = "@app.post('/a')\n@login_required\ndef a(): pass\n"
    assert [each.rule for each in scanned({"a.py": FLASK + HOOK + guarded + WIPE}).findings] == ["missing-guard"]


def test_a_helper_that_resolves_its_parameter_keeps_the_path_inside():
    view = ROUTE.format("/", "GET", "", "p = ROOT / request.args['p']\n    if inside(p): p.read_text()")
    program = "from pathlib import Path\nROOT = Path('/srv')\n" + view + "def inside(p): return p.{}"
    assert scanned({"app.py": program.format("resolve().is_file()")}).findings
    assert not scanned({"app.py": program.format("resolve().is_relative_to(ROOT)")}).findings


VIEWS = OPEN_FETCH.replace("app = Flask(", "from flask import Blueprint\napp = Blueprint('b', ")
MOUNT = "from flask import Flask\nfrom shop.{}.views import app as views\nFlask(__name__).register_blueprint(views)"
NEXT = "export async function POST(request) { await fetch((await request.json()).url); }"
CHAIN = (
    "".join(f"def f{n}(x): f{n + 1}(x.strip())\n" for n in range(9)) + "def f9(x): os.system('ls ' + corp.tidy(x))\n"
)
REAL = {
    "critical, in docs": {"docs/app.py": SHELL},
    "mounted from docs": {"shop/docs/views.py": VIEWS, "shop/app.py": MOUNT.format("docs")},
    "mounted from tests": {"shop/tests/views.py": VIEWS, "shop/app.py": MOUNT.format("tests")},
    "called in tests": {
        "app.py": "from tests.tools import go\n" + SHELL.replace("os.system", "go"),
        "tests/tools.py": "import os\ndef go(command): os.system(command)",
    },
    "served by its place": {"app/api/test/route.js": NEXT},
    "beside a long table": {"app/api/route.js": f"{NEXT}\nconst table = [{'f(1), ' * 500}];"},
    "a long way": {"app.py": "import corp\n" + SHELL.replace("os.system", "f0") + "\n" + CHAIN},
    "a long way through unknown calls": {
        "app.py": "import corp\n" + SHELL.replace("os.system", "f0") + "\n" + CHAIN.replace("x.strip()", "corp.norm(x)")
    },
    "a path through an application's layers": {
        "app.py": SENT.format("a(request.args['file_id'])")
        + "def a(x): return b(x)\ndef b(x): return c(x)\ndef c(x): return os.path.join('/srv', x)",
        **DEPLOYED,
    },
    "a form's field": {
        "views.py": "from django import forms\nclass Upload(forms.Form):\n    short_name = forms.CharField()\n"
        "def add(request):\n    open('/srv/' + Upload(request.POST).cleaned_data['short_name'], 'w')"
    },
    "a host that only has to be there": {"app.py": HOST.format("not parts.hostname")},
    "a host's pattern with no start": {
        "app.py": "import re, urllib.parse\n"
        + ROUTE.format("/", "GET", "", "url = request.args['u']")
        + "    if re.search(r'example\\.com$', urllib.parse.urlparse(url).hostname): requests.get(url)"
    },
    "a requirement that may be waived": {
        "app.py": SHELL.replace("os.system(request.args['c'])", "c = request.url; need(c.isalnum()); os.system(c)")
        + "\ndef need(holds):\n    if not holds:\n        if os.getenv('LAX'): return\n        raise ValueError"
    },
    "a hopeful name": {"app.py": "import corp\n" + SHELL.replace("request.args['c']", "corp.escape_html(request.url)")},
}


@pytest.mark.parametrize("files", REAL.values(), ids=REAL)
def test_no_name_or_distance_takes_a_real_flaw_past_the_gate(files):
    assert [finding.rule[:5] for finding in apply_gate(scanned(files), "high").failing] == ["flow/"]


def test_a_repeated_warning_is_shown_once_and_a_new_place_fails_the_gate():
    def calls(names):
        return {f"{name}.py": f"import requests\nrequests.get('https://{name}.test', verify=False)" for name in names}

    before, after = scanned(calls("bcd")), scanned(calls("abcd"))
    text = to_text(before, apply_gate(before, None))
    assert text.count("[CWE-295]") == 1
    assert "also at: c.py:2, d.py:2" in text
    assert {f.fingerprint for f in before.findings} < {f.fingerprint for f in after.findings}
    assert [f.path for f in apply_gate(after, "low", Baseline(before.findings)).failing] == ["a.py"]
    assert apply_gate(before, "low", Baseline(after.findings)).passed


@pytest.mark.parametrize(("required", "rules"), [("PyJWT>=1.7", ["unverified-token"]), ("PyJWT>=2.8", [])])
def test_verify_false_matters_only_before_pyjwt_2(required, rules):
    program = "import jwt\ndef claims_of(token, key):\n    return jwt.decode(token, key, ['HS256'], verify=False)"
    result = scanned({"claims.py": program, "requirements.txt": required})
    assert [finding.rule for finding in result.findings] == rules


def test_a_resolver_that_takes_only_a_number_needs_its_guard():
    head = "@strawberry.mutation\ndef {}(info, number: int):\n    {}\n    Order.objects.filter(pk=number).delete()\n"
    guarded = head.format("withdraw", "if not info.context.user: raise PermissionError")
    [finding] = scanned({"schema.py": "import strawberry\n" + guarded + head.format("cancel", "pass")}).findings
    assert (finding.rule, finding.symbol) == ("missing-guard", "cancel")


AWS_ID = "ID = 'AKIA" + "Q3EGRZ7WN5JH2KPL'\n"
ORIGIN = ROUTE.format("/", "GET", "", "r.headers['Access-Control-Allow-Origin'] = {}") + (
    "    r.headers['Access-Control-Allow-Credentials'] = 'true'"
)


@pytest.mark.parametrize(
    ("grave", "minor"),
    [
        ({"maps.py": f"API_KEY = {SERVICE_KEY}"}, {"maps.py": f"class Maps: API_KEY = {SERVICE_KEY}"}),
        ({"a.py": AWS_ID + f"REST = '{'q8Zr4Lm2Xv' * 4}'"}, {"a.py": AWS_ID}),
        ({"a.py": ORIGIN.format("request.headers['Origin']")}, {"a.py": ORIGIN.format("'*'")}),
    ],
)
def test_what_opens_little_has_low_severity(grave, minor):
    [before], [after] = (scanned(each).findings for each in (grave, minor))
    assert before.rule == after.rule
    assert before.severity != after.severity == "low"


def function(name, body, head=""):
    return f"{head}def {name}:\n    {body}"


MD5, DRAW = "hashlib.md5(password).hexdigest()", "''.join(random.choices('abc', k=9))"
ECB = "return AES.new(key, AES.MODE_ECB).encrypt({})"
# A program that shows the harm, and its twin that does not.
HARM = {
    "a key that signs": ({"a.py": "JWT_SECRET = 'tulip'"}, {"a.py": "BUCKET_SECRET_KEY = 'tulip'"}),
    "a key by its table": tuple({"a.js": f"use({{ {it}: {{ secret: 'tulip' }} }})"} for it in ("session", "emoji")),
    "a key in the settings": ({"config.yml": "jwt_secret: tulip"}, {"chart/values.yaml": "jwt_secret: tulip"}),
    "a key that is billed": tuple({f"{it}.py": f"api_key = {SERVICE_KEY}"} for it in ("payments", "posters")),
    "a chosen password": ({"a.py": "LDAP_PASSWORD = 'Tulip-99x'"}, {"a.py": "LDAP_PASSWORD = 'myTulip'"}),
    "a password of plain words": tuple(
        {"a.py": f"DB_PASSWORD = '{it}'"} for it in ("tulipsunderbridges", "thedatabasepassword")
    ),
    "a password that holds a sample's word": tuple(
        {"a.py": f"DB_PASSWORD = '{it}'"} for it in ("Greatest-92x", "test-92x")
    ),
    "a password that holds a path's marks": tuple(
        {"a.py": f"DB_PASSWORD = '{it}'"} for it in ("p4X/9qT:zL2", "vault:db/main2")
    ),
    "an administrator's password": tuple(
        {"a.py": function("start(people)", f"people.create_{it}('ann', password='tulip')")}
        for it in ("superuser", "user")
    ),
    "a password that lets in": tuple(
        {"a.py": function(f"{it}(password)", "return password == 'tulip'")} for it in ("log_in", "is_unset")
    ),
    "a hash that is kept": tuple(
        {"a.py": function("f(row, password)", f"{it} = {MD5}", "import hashlib\n")} for it in ("row.pw", "row['pw']")
    ),
    "a token of an account": tuple(
        {"a.py": function(f"f({it})", f"{it}.token = {DRAW}", "import random\n")} for it in ("member", "lock")
    ),
    "a cipher for secrets": tuple(
        {"a.py": function(f"f(key, {it})", ECB.format(it), "from Crypto.Cipher import AES\n")}
        for it in ("card", "sector")
    ),
    "an account's password in a log": tuple(
        {"a.py": function(f"f({it}, password)", f"log.info('%s %s', {it}, password)")} for it in ("email", "archive")
    ),
    "debug mode that is deployed": ({".env": "DEBUG=true"}, {".env.docker": "DEBUG=true"}),
}


@pytest.mark.parametrize(("grave", "minor"), HARM.values(), ids=HARM)
def test_only_a_sign_of_harm_lifts_a_finding_above_low_severity(grave, minor):
    [before], [after] = (scanned(each).findings for each in (grave, minor))
    assert before.rule == after.rule
    assert before.severity != after.severity == "low"


@pytest.mark.parametrize(("extends", "shown"), [("from .base import *", 0), ("import os", 1)])
def test_a_key_is_replaced_by_any_deployed_settings_that_extend_its_file(extends, shown):
    files = {"settings/base.py": KEY, "settings/cloud.py": f"{extends}\nSECRET_KEY = read_key()"}
    assert len(scanned(files).findings) == shown


@pytest.mark.parametrize(("use", "shown"), [("jinja2.Environment(**CHOICES)", 1), ("print(CHOICES)", 0)])
def test_escaping_is_off_only_in_a_table_that_reaches_an_engine(use, shown):
    assert len(scanned({"a.py": f"import jinja2\nCHOICES = {{'autoescape': False}}\n{use}"}).findings) == shown


def test_a_faulty_check_is_a_step_of_the_flow_that_passes_it():
    view = "@app.get('/')\ndef read():\n    p = os.path.join('/srv/', request.args['p'])\n"
    view += "    if not p.startswith('/srv/'):\n        raise ValueError\n    return open(p).read()"
    [finding] = scanned({"app.py": FLASK + view}).findings
    assert finding.rule == "flow/path"
    assert [step.line for step in finding.evidence if step.role == "guard"] == [8]


SIGNED_IN = """from fastapi import Depends, FastAPI, Form, HTTPException, Request
from pydantic import BaseModel
app = FastAPI()
app.add_middleware(SessionMiddleware{})
class Address(BaseModel):
    text: str
def member(request: Request):
    if "user_id" not in request.session:
        raise HTTPException(401)
    return request.session["user_id"]
@app.post("/address")
def move(address: {}, who=Depends(member)):
    db.session.get(User, who).address = address
    db.session.commit()"""


@pytest.mark.parametrize(
    ("cookie", "body", "is_open"),
    [
        (", same_site='none'", "str = Form()", True),
        ("", "str = Form()", False),
        (", same_site='none'", "Address", False),
    ],
)
def test_a_starlette_form_is_forgeable_once_its_cookie_is_sent_from_other_sites(cookie, body, is_open):
    rules = {finding.rule for finding in scanned({"app.py": SIGNED_IN.format(cookie, body)}).findings}
    assert ("missing-csrf-check" in rules) == is_open


def test_a_login_on_an_administrators_path_is_no_role():
    findings = scanned({"app.py": READ.format("login_required").replace("'/'", "'/admin/logs'")}).findings
    assert [finding.severity for finding in findings if finding.rule == "flow/path"] == ["high"]


@pytest.mark.parametrize("test", ["SEEN[req.query.n]", "req.query.n in SEEN"])
@pytest.mark.parametrize(("key", "is_open"), [("req.body.n", True), ("'b'", False)])
def test_a_table_that_gains_computed_keys_is_no_allow_list(test, key, is_open):
    text = f"""const app = require("express")(), shell = require("child_process"), SEEN = {{ a: 1 }};
        app.post("/", (req, res) => {{ SEEN[{key}] = 1; }});
        app.get("/", (req, res) => {{ if ({test}) shell.exec("ls " + req.query.n); }});"""
    assert ("flow/command" in {finding.rule for finding in scanned({"a.js": text}).findings}) == is_open
