import pytest

from scanner.context.conceal import conceal_file
from scanner.judges.quotes import locate
from scanner.judges.reply import Reported
from scanner.scan.inputs import load_rules
from tests.support.shop import workspace_of

SECRET = "Plum42x"
CALLER = "\ndef caller():\n    return held()\n"  # shows `held` as context
HOLDERS = {
    "a parameter's name": 'def sign_in(user, password):\n    pass\ndef held():\n    sign_in(\n"joe",\n"Plum42x")\n',
    "another file's parameter": 'from db import reach\ndef held():\n    return reach("host", "Plum42x")\n',
    "a dictionary of accounts": 'def held():\n    users = {"admin": "Fig77y!", "bob": "Plum42x"}\n',
    "a table of accounts": 'def held():\n    accounts = [\n        ("admin", "The owner", "Plum42x"),\n    ]\n',
    "an escape": 'def held():\n    users = {"admin": "Plum42x\\\\z"}\n',
    "a renamed field": (
        'from flask import request\ndef held():\n    given = request.args["password"]\n    return given == "Plum42x"\n'
    ),
    "SQL": 'def held():\n    run("""INSERT INTO users\n        VALUES (1, \'root\', \'Plum42x\')""")\n',
    "a library's parameter": 'def held():\n    return bcrypt.hashSync("Plum42x")\n',
    "a returned constant": 'def held():\n    users = {"admin": "Plum42x"}\n    return users["admin"]\n',
}


def workspace_with(code):
    return workspace_of({"app.py": code + CALLER, "db.py": "def reach(host, db_password):\n    pass\n"})


@pytest.mark.parametrize("pipeline", ["baseline", "anchor", "graph"])
@pytest.mark.parametrize("clue", HOLDERS)
def test_a_secret_known_only_by_its_use_is_in_no_chunk(clue, pipeline):
    shown = "\n".join(chunk.text for chunk in workspace_with(HOLDERS[clue]).chunks(pipeline))
    assert "[masked-secret]" in shown
    assert SECRET not in shown


def test_the_rest_of_the_line_is_shown_and_can_be_quoted():
    workspace = workspace_with(HOLDERS["another file's parameter"])
    [chunk] = workspace.chunks_reviewing("app.py", "held", "graph")
    [claim] = locate([Reported('return reach("host", "[masked-secret]")', "", 89, "high")], chunk)
    assert workspace.line_of(claim.site) == 3


@pytest.mark.parametrize("clue", ["a table of accounts", "SQL", "a parameter's name"])
def test_a_whole_file_is_masked_line_for_line(clue):
    text = f"# a comment\n\n{HOLDERS[clue]}"
    masked = conceal_file("app.py", ["app.py"], {"app.py": text}.get, load_rules())
    assert SECRET not in masked
    assert masked.startswith("# a comment\n\ndef ")
    assert masked.count("\n") == text.count("\n")
