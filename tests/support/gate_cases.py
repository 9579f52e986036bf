"""An app with one flaw, and edits that do or do not make it worse. The gate and the dashboard must agree on each."""

APP = {
    "app.py": """\
import os
import subprocess
from functools import wraps

from flask import Flask, abort, request
from flask_login import current_user, login_required

from network import ping

app = Flask(__name__)


def admin_required(view):
    @wraps(view)
    def checked(*args, **kwargs):
        if not current_user.is_admin:
            abort(403)
        return view(*args, **kwargs)

    return checked


@app.route("/ping")
@login_required
def ping_host():
    host = request.args["host"]
    host = host.replace(";", "")
    if len(host) > 20:
        abort(400)
    ping(host)
    return "ok"
""",
    "network.py": 'import os\n\n\ndef ping(host):\n    os.system("ping -c 1 " + host)\n',
}
SECOND_ROUTE = '    return "ok"\n\n\n@app.route("/trace")\n{}def trace():\n    ping({})\n    return "ok"\n'
INLINE = 'import os\nfrom flask import Flask, request\napp = Flask(__name__)\n@app.route("/")\ndef run():\n'
INLINE += '    os.system(request.args["line"])\n'
LIVE_KEY = 'TOKEN = "{}"\n'.format("ghp_" + "r8Kq2vLx9TzWm4BnYh7cP3sDe6Uj1GfA5oNi")  # reported even in a test


def changed(old, new, files=APP):
    assert any(old in text for text in files.values()), old
    return {path: text.replace(old, new) for path, text in files.items()}


OPEN = changed("@login_required\n", "")
TRACED = '    return "ok"\n', SECOND_ROUTE.format("", 'request.args["to"]')
# Before, after, and what the gate says of it.
WORSE = {
    "guard removed": (APP, OPEN, "anyone can now reach it"),
    "one of two guards removed": (changed("@login_required\n", "@login_required\n@admin_required\n"), APP, "a guard"),
    "weaker guard": (changed("@login_required", "@admin_required"), APP, "a guard"),
    "sanitiser removed": (APP, changed('    host = host.replace(";", "")\n', ""), "a sanitiser"),
    "check removed": (APP, changed("    if len(host) > 20:\n        abort(400)\n", ""), "a sanitiser or a check"),
    "check changed": (APP, changed("> 20", "> 2000"), "a sanitiser or a check"),
    "open route beside a guarded one": (APP, changed(*TRACED), "anyone can now reach it"),
    "second open route": (OPEN, changed(*TRACED, OPEN), "the new route GET /trace"),
    "helper becomes reachable": ({"network.py": APP["network.py"]}, OPEN, "its "),
    "test code moves into production": ({"tests/app.py": LIVE_KEY}, {"app.py": LIVE_KEY}, "into production"),
    "secret changed": (
        {"settings.py": 'DB_PASSWORD = "r8Kq2vLx9TzWm4Bn"\n'},
        {"settings.py": 'DB_PASSWORD = "Yh7cP3sDe6Uj1GfA"\n'},
        "the secret was changed",
    ),
}
NOT_WORSE = {
    "comment": ("def ping_host():\n", "def ping_host():\n    # only for staff\n"),
    "logging": ("    ping(host)\n", '    app.logger.info("pinging")\n    ping(host)\n'),
    "renamed variable": ("host", "target"),
    "renamed function": ("ping(", "probe(", changed("import ping", "import probe")),
    "new address": ('"/ping"', '"/v2/ping"'),
    "another way to read": ('request.args["host"]', 'request.args.get("host")'),
    "early return": ("    ping(host)\n", '    if not host:\n        return "none"\n    ping(host)\n'),
    "longer condition": ("len(host) > 20", 'len(host) > 20 or " " in host'),
    "another sink": ("os.system(", "os.popen("),
    "second guarded route": ('    return "ok"\n', SECOND_ROUTE.format("@login_required\n", 'request.args["to"]')),
    "open route with a constant": ('    return "ok"\n', SECOND_ROUTE.format("", '"localhost"')),
}
