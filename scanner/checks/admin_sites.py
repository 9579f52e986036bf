"""Flask-Admin's views, which let anyone in unless a subclass says otherwise (CWE-306)."""

from collections.abc import Iterator

from scanner.checks.development import is_for_development
from scanner.checks.subject import Subject, first
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.syntax import called_name

HINTS = ("add_view(modelview(",)


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    views = (view for call in code.index.calls if called_name(call) == "add_view" for view in call.args[:1])
    stock = (
        each for each in views if isinstance(each, ir.Call) and code.library(each.callee).startswith("flask_admin.")
    )
    for view in first(each for each in stock if not is_for_development(code, each)):
        message = "Flask-Admin's own `ModelView` lets anyone read and change the model's records."
        yield subject.claim("missing-authentication", view, message)
