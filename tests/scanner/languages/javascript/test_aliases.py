import json

import pytest

from scanner.languages import LANGUAGES
from scanner.model.ir import UnitId
from scanner.program.symbols import Program
from scanner.scan.inputs import load_rules
from scanner.sources.snapshot import SourceFile

RUN = "export function run() {}"


def lowered(path, content):
    return LANGUAGES.lower(SourceFile(path, (content if isinstance(content, str) else json.dumps(content)).encode()))


def program_of(module, files):
    files = {"web/main.ts": f'import {{ run }} from "{module}";\nfunction main() {{ run(); }}', **files}
    return Program((lowered(*file) for file in files.items()), load_rules())


def reached(program):
    return [callee.path for callee in program.callees(UnitId("web/main.ts", "main"))]


def compiler(**options):
    return {"compilerOptions": options}


@pytest.mark.parametrize(
    ("module", "manifest", "content", "target"),
    [
        ("@db", "tsconfig.json", compiler(paths={"@db": ["infra/store"]}), "infra/store/index.ts"),
        ("@x/a", "tsconfig.base.json", compiler(baseUrl="libs", paths={"@x/*": ["*/src"]}), "libs/a/src/index.ts"),
        ("jobs", "web/jsconfig.json", compiler(baseUrl="./code"), "web/code/jobs.js"),
        ("up/jobs", "web/tsconfig.json", compiler(paths={"up/*": ["../gone/*", "../other/*"]}), "other/jobs.ts"),
        ("#jobs", "package.json", {"imports": {"#jobs": {"node": "./server/work.js"}}}, "server/work.js"),
        ("@lib/a", "package.json", {"_moduleAliases": {"@lib": "shared/tools"}}, "shared/tools/a.js"),
        ("kit", "libs/k/package.json", {"name": "kit"}, "libs/k/src/index.ts"),
        ("@a/kit", "k/package.json", {"name": "@a/kit", "main": "dist/esm/kit.js"}, "k/src/kit.ts"),
        ("@a/kit/x", "k/package.json", {"name": "@a/kit", "exports": {"./x": {"import": "./lib/y.js"}}}, "k/src/y.ts"),
        ("@db", "tsconfig.json", '{"compilerOptions": {/* a */ "paths": {"@db": ["a//b"], // b\n}}}', "a/b.ts"),
    ],
)
def test_an_alias_leads_to_its_file_and_is_shown_beside_its_user(module, manifest, content, target):
    program = program_of(module, {manifest: content, target: RUN})
    assert reached(program) == [target]
    assert manifest in [unit_id.path for unit_id in program.references(UnitId("web/main.ts", "main"))]


def test_an_alias_holds_only_below_its_manifest():
    assert reached(program_of("@db", {"api/tsconfig.json": compiler(paths={"@db": ["a"]}), "api/a.ts": RUN})) == []


def test_a_library_is_not_taken_for_a_file_of_the_same_name():
    assert reached(program_of("knex", {"tsconfig.json": compiler(baseUrl="."), "knex.ts": RUN})) == []


def test_a_changed_alias_leads_elsewhere():
    program = program_of("@db", {"tsconfig.json": compiler(paths={"@db": ["a"]}), "a.ts": RUN, "b.ts": RUN})
    assert reached(program) == ["a.ts"]
    assert reached(program.with_modules([lowered("tsconfig.json", compiler(paths={"@db": ["b"]}))])) == ["b.ts"]


@pytest.mark.parametrize(
    "content", ["", "[" * 100_000, "/*" * 50_000, '{"name": 1, "imports": [2]}', '{"name": "\\ud800"}'], ids=range(5)
)
def test_a_broken_manifest_gives_no_alias(content):
    assert lowered("package.json", content).units == ()
