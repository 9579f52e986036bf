import json
import sys

import pytest

from benchmarks.recorded_judge import main

CLAIM = {"symbol": "run", "quote": "return launch(name)", "reason": "it runs a name", "cwe": 78, "severity": "medium"}


@pytest.mark.slow
def test_a_run_counts_only_once_every_prompt_has_its_answer(tmp_path, capfd):
    (tmp_path / "job.py").write_text("def run(name):\n    return launch(name)\n")
    scan = [sys.executable, "-m", "flawdash", "scan", str(tmp_path / "job.py"), "--format", "json", "--no-cache"]
    command = [*scan, "--judge", "openai/recorded", "--base-url", "{url}", "--scope", "all"]
    assert main(str(tmp_path), *command) == 3
    assert capfd.readouterr().out == ""
    (prompt,) = (tmp_path / "prompts").iterdir()
    (tmp_path / "answers").mkdir()
    (tmp_path / "answers" / prompt.name).write_text(json.dumps({"analysis": "", "findings": [CLAIM]}))
    assert main(str(tmp_path), *command) == 0
    assert [finding["cwe"] for finding in json.loads(capfd.readouterr().out)["findings"]] == [78]
