"""Each expectation follows the service's own documentation of CODEOWNERS."""

import pytest

from flawdash.corpora.codeowners import choose, files_in, owners_of, read_rules
from scanner.sources.snapshot import SourceFile

GITHUB = r"""
*            @all
*.js         @web #not @this
docs/*       writers@example.org
apps/        @org/apps
/apps/free
**/logs      @ops
/lib/**      @lib
/my\ files/  @spaced
!*.js        @negated
*.[ch]       @ranged
\#odd.py     @escaped
/broken.py   nobody
"""
GITLAB = r"""
* @all
!/vendor/
/vendor/ours.py @too-late
docs @not-a-folder
[Back end][2] @backend @@maintainer
api/*.py
/db/**/x[0-9].sql @dba # and @this
\#odd.py @escaped
^[Front] @front
*.js
[BACK END] @later
/jobs/
"""


@pytest.mark.parametrize(
    ("service", "text", "expected"),
    [
        (
            "github",
            GITHUB,
            {
                "a/b.js": "@web",
                "a/b.JS": "@all",
                "docs/a.md": "writers@example.org",
                "docs/deep/a.md": "@all",
                "x/docs/a.md": "@all",
                "x/apps/deep/a.js": "@org/apps",
                "apps": "@all",
                "apps/free/a.py": "",
                "a/logs/b/c": "@ops",
                "lib/a/b": "@lib",
                "my files/a": "@spaced",
                **dict.fromkeys(("a.c", "#odd.py", "broken.py"), "@all"),
            },
        ),
        (
            "gitlab",
            GITLAB,
            {
                "docs/a.md": "@all",
                "vendor/ours.py": "",
                "vendor/a.js": "@front",
                "x/api/a.py": "@backend @@maintainer @all",
                "api/deep/a.py": "@all",
                "db/x1.sql": "@dba @this @all",
                "#odd.py": "@escaped @all",
                "jobs/a/.b.js": "@later @front @all",
            },
        ),
        ("github", "/" + "**/*a" * 40 + "b @slow", {"/".join(["a" * 50] * 60): ""}),
    ],
    ids=["github", "gitlab", "hostile"],
)
def test_owners(service, text, expected):
    rules = read_rules(service, text)
    assert {path: " ".join(owners_of(path, rules)) for path in expected} == expected


@pytest.mark.parametrize(
    ("places", "paths", "address", "expected"),
    [
        (["docs/", "", ".github/"], [], "", ("github", ".github/")),
        (["docs/", ""], [], "", ("github", "")),
        ([".gitlab/", "docs/"], [".gitlab-ci.yml"], "", ("gitlab", "docs/")),
        ([".gitlab/"], [], "", ("gitlab", ".gitlab/")),
        ([".github/", ""], [], "git@gitlab.example.org:a/b", ("gitlab", "")),
    ],
)
def test_which_file_counts(places, paths, address, expected):
    files = [SourceFile(f"{place}CODEOWNERS", f"\ufeff#{place}".encode()) for place in places]
    assert choose(files, paths, address) == (expected[0], f"#{expected[1]}")


def test_sections_are_gitlabs_and_no_link_is_followed(tmp_path):
    (tmp_path / "CODEOWNERS").write_text("[Docs] @a\r\n*.md\r\n")
    (tmp_path / "docs").symlink_to(tmp_path)
    assert [file.path for file in files_in(tmp_path)] == ["CODEOWNERS"]
    assert choose(files_in(tmp_path), [], "")[0] == "gitlab"
