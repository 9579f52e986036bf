import pytest

from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.pipeline import scan
from scanner.sources.snapshot import SourceFile

SECRET = "v7Rk2mQx9LpT4wZb"
FILES = {
    "docker-compose.prod.yml": """services:
  db:
    environment:
      POSTGRES_PASSWORD: SECRET
      POSTGRES_PASSWORD_FILE: /run/secrets/db
  web:
    environment:
      - API_TOKEN=SECRET
      - DB_PASSWORD=${DB_PASSWORD}
""",
    "chart/values.yaml": """auth:
  existingSecret: shop-database
  secretName: shop-tls
  password: SECRET
---
env:
  - name: SMTP_PASSWORD
    value: SECRET
""",
    "chart/templates/web.yaml": """{{- if .Values.web }}
env:
  - name: DB_PASSWORD
    value: "SECRET"
  - name: API_TOKEN
    value: {{ .Values.token | quote }}
{{- end }}
""",
    "Dockerfile": """FROM python:3.13
ARG NPM_TOKEN
ENV DB_PASSWORD SECRET
ENV LANG=C \\
    API_TOKEN="SECRET"
ARG SMTP_PASSWORD=SECRET
""",
}


@pytest.mark.parametrize("path", FILES)
def test_secrets_are_found_where_a_deployment_sets_them(path):
    rules, text = load_rules(), FILES[path]
    result = scan(snapshot_of([SourceFile(path, text.replace("SECRET", SECRET).encode())]), BuiltinJudge(rules), rules)
    planted = [number for number, line in enumerate(text.split("\n"), 1) if "SECRET" in line]
    assert sorted(finding.line for finding in result.findings) == planted
    assert SECRET not in repr(result.findings)
