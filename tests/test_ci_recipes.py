"""The scripts of the recipes in docs/ci.md, run as they are printed."""

import json
import os
import shutil
import subprocess
import sysconfig

import pytest

from tests.support.recipes import GITHUB, GITLAB
from tests.support.shop import SHOP, edited, write_files

RECIPES = {
    "flawdash.sarif": next(step["run"] for step in GITHUB["jobs"]["scan"]["steps"] if step.get("name") == "Scan"),
    "gl-sast-report.json": "\n".join(GITLAB["flawdash"]["script"]),
}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.parametrize("report", RECIPES)
def test_a_recipe_passes_what_the_target_branch_has_gained_and_fails_a_new_finding(report, tmp_path):
    repository = write_files(tmp_path / "shop", SHOP)
    environment = os.environ | {
        "PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}",
        "FLAWDASH_HOME": str(tmp_path / "home"),
        "TMPDIR": str(tmp_path),
        "GITHUB_BASE_REF": "main",
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "main",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": "change~1",
    }

    def run(script):
        return subprocess.run(["bash", "-ec", script], cwd=repository, env=environment, check=False).returncode

    history = """
        git init -qb main && git config user.name test && git config user.email test@example.com
        git commit -qm start --allow-empty
        git switch -qc change && git commit -qm change --allow-empty
        git switch -q main && git add . && git commit -qm flaws
        git switch -q --detach && git merge -q --no-edit change
    """
    assert run(history) == 0
    assert run(RECIPES[report]) == 0
    write_files(repository, edited(SHOP, "shop/views.py", '    return "sent"', '    eval(host)\n    return "sent"'))
    assert run(RECIPES[report]) == 1
    assert "CWE-9" in json.dumps(json.loads((repository / report).read_text()))
