import json

import pytest
import yaml

from scanner.model.results import Skip
from tests.support.lowering import lowered, spelled

SPEC = """
openapi: 3.0.1
servers: [{url: "https://shop.example/v1/"}]
security: [{token: []}]
components:
  parameters:
    Id: {name: id, in: path, schema: {type: integer}}
paths:
  /items/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    put:
      x-openapi-router-controller: shop.items
      operationId: update
      requestBody: {}
    get:
      operationId: shop.items.show
      security: [{token: []}, {}]
"""


@pytest.mark.parametrize(
    ("path", "text"), [("api.yaml", SPEC), ("api.json", json.dumps(yaml.safe_load(SPEC), indent="\t"))]
)
def test_each_operation_is_a_unit(path, text):
    by_id = "Items(['id', 'path', 'integer'])"
    assert [spelled(unit.body[0]) for unit in lowered(path, text).units] == [
        "operation('PUT', '/v1/items/{id}', 'shop.items.update', security=Items(['token']), "
        f"parameters=Items([{by_id}, Items(['body', 'body', 'object'])]))",
        f"operation('GET', '/v1/items/{{id}}', 'shop.items.show', security=Items(), parameters=Items([{by_id}]))",
    ]


def test_an_operation_is_on_the_line_that_names_its_handler():
    assert lowered("api.yaml", SPEC).lines["PUT /items/{id}"][0] == 12


def test_a_broken_document_is_skipped_with_its_line():
    assert lowered("api.yaml", "openapi: 3.0.0\npaths: a: b") == Skip("api.yaml", "not valid YAML or JSON at line 2")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env", "PORT=80\nexport DB_PASSWORD='a #b' # c\nDEBUG=on\nAPI_KEY=${KEY}"),
        ("settings.ini", '[db]\nDB_PASSWORD: "a #b"\nDEBUG = True\n; API_KEY = x'),
        ("config/prod.yml", "db: &db\n  DB_PASSWORD: 'a #b'\nDEBUG: yes\nAPI_KEY: ~\ncopy: *db"),
        ("config.json", '// settings\n{"port": 80, "DB_PASSWORD": "a #b",\n"DEBUG": true}'),
    ],
)
def test_only_settings_that_bear_on_security_are_kept(path, text):
    module = lowered(path, text)
    assert [(unit.text[0], module.lines[unit.key][0]) for unit in module.units] == [
        ('DB_PASSWORD = "a #b"', 2),
        ("DEBUG = true", 3),
    ]
