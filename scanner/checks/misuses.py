"""Uses of a library that are unsafe in themselves. The `[[misuse]]` rules of each language list them."""

import re
from collections.abc import Iterator

from scanner.checks.purposes import is_sent_away
from scanner.checks.subject import Subject
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.outline import outline_of
from scanner.program.syntax import called_name, given_for, option, own_name, strings_in, text_of
from scanner.rules.schema import Misuse

_PROTOCOL = re.compile(r"(?i)all|(?:ssl|tls)[v_ ]?\d[\d._]*|1\.[01]")


def claims(subject: Subject) -> Iterator[Claim]:
    code, rules = subject.code, subject.code.rules
    for mention in outline_of(code.unit).mentions:
        if own_name(mention) in rules.misuse_words:
            for misuse in (
                each for name in dict.fromkeys(code.rule_names(mention)) for each in rules.misuses.get(name, ())
            ):
                yield from _used(subject, mention, misuse)
    if code.unit.kind == "function" and code.parent:
        for misuse in rules.misuses.get(f"*.{code.name}", ()):
            if misuse.on == "override" and _always_agrees(code):
                yield subject.claim(misuse.check, code.head, misuse.message)


def _used(subject: Subject, mention: ir.Expr, misuse: Misuse) -> Iterator[Claim]:
    code = subject.code
    holder = code.index.parent(mention)
    call = holder if isinstance(holder, ir.Call) and holder.callee is mention else None
    if misuse.on == "call":
        given = call and given_for(call, misuse.arguments)
        values = [each for each in _spellings(code, given) if _is_unsafe(misuse, each)]
        if call and (values or not misuse.arguments) and option(call, *misuse.unless) is None:
            message = _said(misuse, mention, "".join(values[:1]))
            yield subject.claim(
                misuse.check, call, message, confidence="low" if _is_dictated(code, call, misuse) else None
            )
    elif misuse.on == "assign":
        given = holder.value if isinstance(holder, ir.Assign) and holder.value is not mention else None
        if any(_is_unsafe(misuse, each) for each in _spellings(code, given)):
            yield subject.claim(misuse.check, mention, _said(misuse, mention, ""))
    elif misuse.on == ("negation" if isinstance(holder, ir.Unary) else "use"):
        is_only_compared = isinstance(holder, ir.Binary | ir.Entries | ir.Conditional) and misuse.on == "use"
        if not is_only_compared:
            is_opt_in = misuse.check == "outdated-tls" and _is_asked_for(code, mention)
            message = _said(misuse, mention, "")
            yield subject.claim(misuse.check, mention, message, confidence="low" if is_opt_in else None)


def _is_asked_for(code: TracedCode, mention: ir.Expr) -> bool:
    """Whether it stands under `if version == "1.1"`, where that is not the option's default."""
    inner: ir.Node = mention
    for outer in code.index.around(mention):
        test = outer.test if isinstance(outer, ir.If) and any(inner is each for each in outer.then) else None
        if isinstance(test, ir.Binary) and test.op in ("==", "in"):
            asked = set(filter(_PROTOCOL.fullmatch, strings_in(test.right)))
            defaults = (text_of(each) for each in code.index.backward(test.left) if isinstance(each, ir.Const))
            if asked and asked.isdisjoint(defaults):
                return True
        inner = outer
    return False


def _is_dictated(code: TracedCode, call: ir.Call, misuse: Misuse) -> bool:
    """The other side chose: the service that is signed in to, or whoever encrypted what is only read here."""
    if misuse.check == "fixed-iv":
        names = [called_name(each) for each in code.index.calls]
        return any(name.startswith("decrypt") for name in names) and "encrypt" not in code.lower_text
    return misuse.check == "fast-password-hash" and is_sent_away(code, call)


def _said(misuse: Misuse, mention: ir.Expr, value: str) -> str:
    said = {"name": own_name(mention), "owner": own_name(getattr(mention, "value", None)), "value": value.strip("'")}
    return re.sub(r"\{(name|owner|value)\}", lambda field: said[field[1]], misuse.message)


def _spellings(code: TracedCode, given: ir.Expr | None) -> list[str]:
    """A number in decimal and in octal, text in single quotes, or a library's name."""
    owner, value = code.written(given) if given else (code, None)
    if isinstance(value, ir.Binary) and isinstance(value.left, ir.Const) and isinstance(value.right, ir.Const):
        value = value.left  # a repeated byte
    if not isinstance(value, ir.Const):
        return [owner.library(value)] if value else []
    constant = value.value
    return [str(constant), oct(constant)] if type(constant) is int else [repr(constant)[:200].replace('"', "'")]


def _is_unsafe(misuse: Misuse, spelt: str) -> bool:
    if misuse.below is not None:
        return spelt.isdecimal() and int(spelt) < misuse.below
    return re.fullmatch(misuse.matching, spelt, re.IGNORECASE | re.DOTALL) is not None


def _always_agrees(method: TracedCode) -> bool:
    answers = [each.value for each in method.index.returns]
    agrees = all(isinstance(each, ir.Const) and each.value is True for each in answers)
    return bool(answers) and agrees and not method.index.branches
