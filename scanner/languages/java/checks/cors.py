"""Spring's cross-origin rules, where they let any site send a user's cookies and read the replies (CWE-942)."""

from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.syntax import called_name, option, strings_in, text_of, words_in

_SET_ORIGINS = frozenset(
    {"allowedOrigins", "allowedOriginPatterns", "addAllowedOrigin", "addAllowedOriginPattern", "setAllowedOrigins",
     "setAllowedOriginPatterns"}
)  # fmt: skip


def open_origins(subject: Subject) -> Iterator[Claim]:
    calls = subject.code.index.calls
    sends_cookies = any(called_name(each).endswith("llowCredentials") and _is_true(each.args) for each in calls)
    for call in first(each for each in calls if _allows_any(each)):
        if sends_cookies or text_of(option(call, "allowCredentials")) == "true":
            yield subject.claim(
                "open-cors", call, "Any site may send requests with the user's cookies and read the replies."
            )
        elif called_name(call) != "CrossOrigin":  # which is a choice to make some routes a public API
            yield subject.claim("open-cors", call, "Any site may read the app's replies.", severity="low")


def _allows_any(call: ir.Call) -> bool:
    if called_name(call) == "CrossOrigin":
        origins = option(call, "origins", "value", "originPatterns") or next(iter(call.args), None)
        return origins is None or "*" in strings_in(origins)
    return called_name(call) in _SET_ORIGINS and (
        "*" in strings_in(call.args) or words_in(call.args) == {"cors", "configuration", "all"}
    )


def _is_true(given: tuple[ir.Expr, ...]) -> bool:
    return any(isinstance(each, ir.Const) and each.value is True for each in given) or "true" in words_in(given)
