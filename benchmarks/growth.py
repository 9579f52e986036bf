"""What ten times the input costs: more code, or more of one thing in one place. Start-up is not counted.

python -m benchmarks.growth [CASE...] [--size N]
"""

import argparse
from collections.abc import Callable
from multiprocessing import get_context
from resource import RUSAGE_SELF, getrusage
from time import process_time

from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.options import ScanOptions
from scanner.scan.pipeline import scan
from scanner.sources.snapshot import SourceFile


def findings_in_one_function(size: int) -> dict[str, str]:
    head = "import os\nfrom flask import Flask, request\napp = Flask(__name__)\n@app.route('/')\ndef run():\n"
    flaws = (f"    host{n} = request.args['h{n}']\n    os.system('ping ' + host{n})\n" for n in range(size))
    return {"app.py": head + "".join(flaws)}


def routes_in_one_list(size: int) -> dict[str, str]:
    views = (f"def page{n}(request):\n    os.system('ping ' + request.GET['host'])\n" for n in range(size))
    named = (f"login_required(views.page{n})" if n % 2 else f"views.page{n}" for n in range(size))
    routes = "".join(f"    path('page{n}/', {view}),\n" for n, view in enumerate(named))
    imports = "from django.contrib.auth.decorators import login_required\nfrom django.urls import path\n"
    return {
        "shop/views.py": "import os\n" + "".join(views),
        "shop/urls.py": f"{imports}from . import views\nurlpatterns = [\n{routes}]\n",
    }


def files_in_one_application(size: int) -> dict[str, str]:
    """Each view calls its own store, and each store an earlier one and a helper that all share."""
    files = {"shell.py": "import os\ndef run(line):\n    os.system(line)\n", "store0.py": "def find(name): ...\n"}
    for n in range(1, size + 1):
        files[f"store{n}.py"] = (
            f"import os, shell, store{n // 2}\ndef find(name):\n    store{n // 2}.find('all')\n"
            "    shell.run('sync')\n    return os.popen('ls ' + name)\n"
        )
        files[f"view{n}.py"] = (
            f"import store{n}\nfrom flask import Blueprint, request\npages = Blueprint('pages{n}', __name__)\n"
            f"@pages.route('/{n}')\ndef page():\n    store{n}.find(request.args['name'])\n"
        )
    return files


def secrets_in_one_file(size: int) -> dict[str, str]:
    return {"config.yml": "".join(f"service{n}:\n  password: Zq8vT{n}xK2mW9pLr4\n" for n in range(size))}


CASES: dict[str, Callable[[int], dict[str, str]]] = {
    "code": files_in_one_application,
    "findings": findings_in_one_function,
    "routes": routes_in_one_list,
    "secrets": secrets_in_one_file,
}


def findings_in(files: dict[str, str]) -> int:
    snapshot, rules = snapshot_of(SourceFile(path, text.encode()) for path, text in files.items()), load_rules()
    return len(scan(snapshot, BuiltinJudge(rules), rules, ScanOptions(jobs=1)).findings)


def cost(files: dict[str, str]) -> tuple[int, float, float]:
    """Findings, seconds of CPU, and the peak of the process in MiB."""
    started = process_time()
    findings = findings_in(files)
    return findings, process_time() - started, getrusage(RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--size", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        findings_in(CASES[name](1))  # loads the grammar and the rules
        inputs = [CASES[name](size) for size in (arguments.size, 10 * arguments.size)]
        with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            small, large = pool.map(cost, inputs, chunksize=1)
        print(
            f"{name}: {small[0]:,} and {large[0]:,} findings; "
            f"{small[1]:.2f} and {large[1]:.2f} s ({large[1] / small[1]:.1f} times); "
            f"{small[2]:.1f} and {large[2]:.1f} MiB ({large[2] / small[2]:.1f} times)"
        )


if __name__ == "__main__":
    main()
