import pytest

from scanner.trials.mutation import mutate
from scanner.trials.plan import Label, Labels, Sample
from tests.support.shop import snapshot_from, workspace_of
from tests.support.trials import engine_for, report_of

HEAD = "import hashlib, os, shlex\nfrom flask import Flask, request\napp = Flask(__name__)\nPREFIX = 'ping '\n"
FLAWED = """
@app.route('/a')
def view():
    count = 1
    host = request.args.get('host')
    os.system(PREFIX + host)
    return str(count)

def other():
    return 1
"""
SAFE = FLAWED.replace("+ host", "+ shlex.quote(host)")
LISTED = """
def view(c):
    by = request.args['by']
    if by not in COLUMNS:
        abort(400)
    c.execute(f'SELECT * FROM t ORDER BY {by}')
"""
OWNED = """
def view(key):
    note = Note.query.get(key)
    if note.author_id != g.user.id:
        abort(403)
    return note.text
"""


def mutated(body, kind, cwe=78, flawed=True):
    files = {"app/views.py": HEAD + body}
    sample = Sample("app/views.py", "view", "injection", "flawed" if flawed else "safe", line=10, cwes=(cwe,))
    mutation = mutate(snapshot_from(files), workspace_of(files).program, sample, kind)
    return mutation and mutation.files


def test_rename_changes_locals_only():
    text = mutated(FLAWED, "rename")["app/views.py"]
    assert "item_2 = request.args.get('host')\n    os.system(PREFIX + item_2)\n    return str(item_1)" in text


def test_reorder_swaps_independent_statements_and_functions():
    text = mutated(FLAWED, "reorder")["app/views.py"]
    assert text.index("def other") < text.index("host =") < text.index("count =") < text.index("os.system")
    assert mutated("def view():\n    a = 1\n    b = a\n", "reorder") is None


def test_extract_takes_the_labelled_line_into_a_helper():
    text = mutated(FLAWED, "extract")["app/views.py"]
    assert "def step_1(host):\n    return os.system(PREFIX + host)" in text
    assert "\n    step_1(host)\n" in text


def test_move_takes_the_helpers_imports_along_and_passes_it_the_rest():
    files = mutated(FLAWED, "move")
    assert (
        files["app/views_steps.py"] == "def step_1(PREFIX, host):\n    import os\n    return os.system(PREFIX + host)\n"
    )
    assert "from .views_steps import step_1" in files["app/views.py"]


@pytest.mark.parametrize(
    ("body", "kind", "cwe", "present", "absent"),
    [
        (FLAWED, "protect", 78, "str(int(request.args.get('host')))", "= request"),
        (SAFE, "unprotect", 78, "os.system(PREFIX + host)", "quote"),
        (LISTED, "unprotect", 89, "ORDER BY {by}", "COLUMNS"),
        (OWNED, "unprotect", 639, "return note.text", "abort"),
        ("def view():\n    yaml.safe_load(request.data)\n", "unprotect", 502, "yaml.unsafe_load(request", "yaml.safe"),
        ("def view(data):\n    return hashlib.md5(data).digest()\n", "protect", 328, "sha256(data).digest()", "md5"),
        ("def view(r):\n    r.set_cookie('a', 'b', secure=True)\n", "unprotect", 614, "secure=False", "True"),
        ("@app.route('/')\n@login_required\ndef view():\n    pass\n", "unprotect", 306, "@app.route", "login"),
        ("def view():\n    pass\n@login_required\ndef f():\n    pass\n", "protect", 306, "required\ndef view", "@app"),
    ],
)
def test_a_flip_adds_or_removes_the_protection(body, kind, cwe, present, absent):
    text = mutated(body, kind, cwe, flawed=kind == "protect")["app/views.py"]
    assert present in text
    assert absent not in text


@pytest.mark.parametrize(
    ("body", "kind", "cwe"),
    [
        (FLAWED.replace("view()", "view(extra)"), "protect", 78),
        (FLAWED.replace("count = 1", "count = request.json"), "protect", 78),
        (SAFE.replace("    os.system", "    host = 'localhost'\n    os.system"), "unprotect", 78),
        (SAFE.replace("    os.system", "    if host not in HOSTS:\n        return ''\n    os.system"), "unprotect", 78),
        ("def view(c):\n    n = int(request.args['n'])\n    c.execute(f'{T} ?', [n])\n", "unprotect", 89),
        (LISTED.replace("{by}", "{COLUMNS[by]}"), "unprotect", 89),
        (LISTED.replace("    c.execute", "    by = quoted(by)\n    c.execute"), "unprotect", 89),
        (LISTED.replace("request.args['by']", "'name'"), "unprotect", 89),
        (OWNED.replace("get(key)", "filter_by(id=key, author=g.user).one()"), "unprotect", 639),
        ("def view():\n    yaml.safe_load(DEFAULTS)\n", "unprotect", 502),
        ("def view(password):\n    return hashlib.md5(password)\n", "protect", 328),
        ("def view():\n    print 'old'\n", "rename", 78),
    ],
)
def test_no_mutant_is_made_where_its_label_would_be_a_guess(body, kind, cwe):
    assert mutated(body, kind, cwe, flawed=kind != "unprotect") is None


def test_a_trial_reports_originals_against_mutants():
    files = {"app/flawed.py": HEAD + FLAWED, "app/safe.py": HEAD + SAFE}
    labels = Labels(tuple(Label(path=path, line=10, cwe=78, flawed="flawed" in path) for path in files))
    report = report_of(engine_for(files, labels=labels, repeats=2, mutants=5))
    counts = {k.kind: (k.flips_label, k.mutants, k.original_right, k.mutated_right) for k in report.arms[0].mutations}
    assert counts == {
        **dict.fromkeys(("rename", "reorder", "extract", "move"), (False, 2, 2, 2)),
        **dict.fromkeys(("unprotect", "protect"), (True, 1, 1, 1)),
    }
    assert report.questions[3].measured
