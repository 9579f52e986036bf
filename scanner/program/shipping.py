"""Files that are not part of what is deployed. A flaw in one is a lead."""

import re

from scanner.program.name_hints import Words
from scanner.program.symbols import Program

# Plurals only, since `example` and `benchmark` are parts of package names.
_FOLDERS = Words("examples benchmarks docs e2e cypress playwright devcontainer storybook mocks fixtures")
_FOLDER_WORDS = Words("test tests")  # `test-environments`
_FILES = re.compile(r"(?i:^dev[._-]?server\.|[._-](?:stories|cy)\.)|[a-z]Test(?:Db|Data)")


def is_shipped(program: Program, path: str) -> bool:
    *folders, name = path.split("/")
    words = (word for folder in folders for word in folder.split("-"))
    is_set_aside = any(folder.strip("._") in _FOLDERS for folder in folders) or not _FOLDER_WORDS.isdisjoint(words)
    return not (is_set_aside or program.is_test(path) or _FILES.search(name))
