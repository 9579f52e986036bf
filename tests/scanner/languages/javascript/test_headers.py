"""What a model is told of the validation that stands before a Node handler."""

from pathlib import Path

import pytest

from scanner.context.header import build_header
from scanner.languages import LANGUAGES
from scanner.model.ir import UnitId
from scanner.program.symbols import Program
from scanner.scan.inputs import load_rules, read_tree
from scanner.sources.snapshot import SourceFile

FIXTURES = Path(__file__).parent / "fixtures"
HARMLESS = "numbers, fixed choices or plain tokens"


def header_of(files, path, key):
    return "\n".join(build_header(Program(map(LANGUAGES.lower, files), load_rules()), (UnitId(path, key),)).describe())


@pytest.mark.parametrize(
    ("app", "path", "key", "told"),
    [
        ("schemas", "app.js", "<post /d>", f"the route limits `ids`, `n`, `sort` to {HARMLESS}"),
        ("schemas", "app.js", "<post /b>", "the route limits `s` to text"),
        ("fastify_schemas", "app.ts", "<get /g>", f"the route limits `n` to {HARMLESS}"),
        ("fastify_schemas", "app.ts", "<get /a>", "Fastify sets the type of a reply to plain text"),
        ("nest_pipes", "items.service.ts", "ItemsService.search", "a validation pipe limits `term` to text"),
        ("commonjs", "app.js", "<get /r/:id>", "`checkId` checks `params.id`"),
    ],
)
def test_validation_is_told(app, path, key, told):
    assert told in header_of(read_tree(FIXTURES / app).files, path, key)


def test_the_decorators_of_a_class_do_nothing_without_a_pipe():
    files = [file for file in read_tree(FIXTURES / "nest_pipes").files if file.path != "main.ts"]
    assert "limits" not in header_of(files, "items.controller.ts", "ItemsController.a")


def test_a_pipe_that_a_module_provides_holds_for_every_controller():
    module = b"@Module({ providers: [{ provide: APP_PIPE, useClass: ValidationPipe }] })\nexport class AppModule {}\n"
    files = [file for file in read_tree(FIXTURES / "nest_pipes").files if file.path != "main.ts"]
    assert "limits `term`" in header_of(
        [*files, SourceFile("app.ts", module)], "items.controller.ts", "ItemsController.a"
    )
