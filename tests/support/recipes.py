"""The recipes of docs/ci.md, as they are printed."""

import re

import yaml

from tests.support.shop import ROOT

_BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
GITHUB, [WITH_SERVER], GITLAB = map(yaml.safe_load, _BLOCKS)
