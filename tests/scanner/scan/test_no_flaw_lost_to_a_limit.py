"""Each program puts one flaw just past a bound of the analysis. It is found, or its file is reported as unread."""

import pytest

from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.pipeline import scan
from tests.support.flows import source_files

HEAD = """\
import os
from flask import Flask, render_template_string, request
app = Flask(__name__)
def run(command):
    os.system(command)  # flaw
"""
VIEW = "@app.route('/')\ndef view():\n    x = request.args['x']\n"


def each(template, count, between=""):
    return between.join(template.format(n=n, next=n + 1) for n in range(count))


FOUND = {
    "a very long function": f"{VIEW}    logo = '{'iVBOR' * 11_000}'\n    run(x)",
    "the last function of a table": each("def f{n}(a): pass\n", 40)
    + f"TABLE = {{{each('{n}: f{n}, ', 40)} 40: run}}\n{VIEW}    TABLE[request.args['k']](x)",
    "the last method by name": "class Jobs:\n"
    + each("    def do_{n}(self, a): pass\n", 40)
    + f"    def do_run(self, a): run(a)\n{VIEW}    getattr(Jobs(), 'do_' + request.args['k'])(x)",
    "after many sinks": f"{VIEW}    a = {each('x[{n}]', 16, ' + ')}\n" + "    open(a)\n" * 30 + "    os.system(x)",
    "after many sinks of a helper": "def helper(a):\n"
    + each("    open(a.p{n})\n", 60)
    + f"    run(a.command)\nclass A: pass\n{VIEW}    helper(A(command=x))",
    "the last of many parameters": f"def helper({each('p{n}, ', 30)}):\n    run({each('p{n}', 30, ' + ')})\n"
    + f"{VIEW}    helper({'0, ' * 29}x)",
    "the last of many members": f"def helper(a):\n    run({each('a[{n}]', 30, ' + ')})\n"
    + f"{VIEW}    helper({{{each('{n}: 0, ', 29)} 29: x}})",
    "the last member of a wide result": f"def helper(a):\n    return [{(each('a[{n}]', 9, ' + ') + ', ') * 9}]\n"
    + f"{VIEW}    run(helper({{{each('{n}: 0, ', 8)} 8: x}})[0])",
    "the last of many callers": "import shlex\n"
    + each("def safe{n}():\n    run('a' + shlex.quote(request.args['x']))\n", 6)
    + f"import html\n{VIEW}    run('a' + html.escape(os.path.basename(x)))",
    "many turns of a loop": f"{VIEW}    {each('v{n} = ', 9)}''\n    while request:\n        run(v0)\n"
    + each("        v{n} = v{next}\n", 8)
    + "        v8 = x",
    "many turns of a recursion": f"def turn({each('p{n}, ', 8)}):\n    run(p0)\n    turn({each('p{next}, ', 7)} '')\n"
    + f"{VIEW}    turn({'0, ' * 7}x)",
    "returned through a long cycle": each("def f{n}(a):\n    f0(0)\n    return f{next}(a)\n", 8)
    + f"def f8(a):\n    f0(0)\n    return a\n{VIEW}    run(f0(x))",
    "a long chain of dependencies": "from fastapi import Depends, FastAPI\napi = FastAPI()\n"
    + "def d0(q: str): return q\n"
    + each("def d{next}(q=Depends(d{n})): return q\n", 6)
    + "@api.get('/')\ndef view(q=Depends(d6)):\n    run(q)",
    "the last object of a variable": "class Safe:\n    def go(self, a): pass\n"
    + f"class Shell:\n    def go(self, a): run(a)\n{VIEW}"
    + "    job = Safe()\n" * 40
    + "    job = Shell()\n    job.go(x)",
    "a long chain of aliases": "a0 = run\n" + each("a{next} = a{n}\n", 24) + f"{VIEW}    a24(x)",
    "the last of many callbacks": f"def helper({each('c{n}, ', 11)} a):\n{each('    c{n}(a);', 11)}\n"
    + f"{VIEW}    helper({'print, ' * 10}lambda a: os.system(a), x)",
    "the last of many overrides": "class Job:\n    def go(self, a): self.last = a\n"
    + "    def start(self): self.go(request.args['x'])\n"
    + each("class Job{n}(Job):\n    def go(self, a): print(a)\n", 12)
    + "class Shell(Job):\n    def go(self, a): run(a)",
    "an override of a parameter's class": "import corp\nclass Job:\n    def go(self, a): print(a)\n"
    + "class Shell(Job):\n    def go(self, a): run(a)\n"
    + f"def start(job: Job, a): job.go(a)\n{VIEW}    start(corp.job(), x)",
    "beside a cycle of aliases": f"a = b\nb = a\n{VIEW}    a(x)\n    run(x)",
}
REPORTED = {
    "a longer chain of aliases": "a0 = run\n" + each("a{next} = a{n}\n", 31) + f"{VIEW}    a31(x)",
    "too many callbacks": f"def view({each('c{n}, ', 33)} a):\n{each('    c{n}(a);', 33)}",
    "deep callbacks": f"{VIEW}    {'later(lambda: ' * 26}run(x){')' * 26}",
    "a loop after many steps": VIEW
    + "    for a in x:\n        for b in a:\n            for c in b:\n"
    + f"                x = [x.a, c, {'0, ' * 20_000}]\n"
    + "    a = b = ''\n    while request:\n        run(a)\n        a = b\n        b = request.args['b']",
}


def scanned(code):
    rules = load_rules()
    return scan(snapshot_of(source_files({"app.py": f"{HEAD}{code}\n"})), BuiltinJudge(rules), rules)


def rules_of(findings):
    return [finding.rule for finding in findings]


@pytest.mark.parametrize("code", FOUND.values(), ids=FOUND)
def test_the_flow_is_kept(code):
    result = scanned(code)
    assert [f.severity for f in result.findings if f.cwe == 78] == ["critical"]
    assert not result.unread


@pytest.mark.parametrize("code", REPORTED.values(), ids=REPORTED)
def test_a_limit_that_may_lose_a_flow_is_reported(code):
    (gap,) = scanned(code).unread
    assert gap.path == "app.py"
    assert gap.reason.startswith("limit: ")
    assert gap.reason.endswith((" in view", " in <module>"))


def test_what_an_open_route_does_past_the_calls_that_checks_follow_is_a_lead():
    chain = each("def f{n}(): f{next}()\n", 6) + "def f6(): db.users.delete_many({})\n"
    assert "missing-authentication" in rules_of(scanned(f"{chain}{VIEW}    f0()").hidden)


def test_the_one_open_mount_of_a_router_is_kept():
    mounts = each("api.include_router(inner, prefix='/v{n}', dependencies=[Depends(require_auth)])\n", 6)
    code = (
        "from fastapi import APIRouter, Depends, FastAPI\nfrom corp import require_auth, trace, locale\n"
        "api, inner = FastAPI(), APIRouter()\n@inner.delete('/all')\ndef wipe(): db.users.delete_many({})\n"
        f"{mounts}api.include_router(inner, prefix='/old', dependencies=[Depends(trace), Depends(locale)])"
    )
    assert "missing-guard" in rules_of(scanned(code).findings)


def test_the_last_tag_of_a_long_inline_template_is_read():
    page = "{{ a }}" * 600 + "{{ x|safe }}"
    assert [f.cwe for f in scanned(f"{VIEW}    return render_template_string('{page}', x=x)").findings] == [79]
