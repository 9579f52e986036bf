"""Trust managers and host name verifiers that accept anyone (CWE-295)."""

from collections.abc import Iterator

from scanner.checks.subject import Subject
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.syntax import last_name


def trusting_clients(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if code.name == "checkServerTrusted" and not code.unit.body and code.unit.text[-1].endswith("}"):
        yield subject.claim("unverified-tls", code.head, "The trust manager accepts any server's certificate.")
    elif code.name == "verify" and "SSLSession" in code.text and _always_agrees(code.unit.body):
        yield subject.claim("unverified-tls", code.head, "The verifier accepts a certificate for any host.")
    for function in (node for node in ir.walk(code.unit.body) if isinstance(node, ir.Lambda)):
        holder = code.index.parent(function)
        role = last_name(holder.annotation if isinstance(holder, ir.Assign) else holder).lower()
        if role.endswith(("hostnameverifier", "trustmaterial", "truststrategy")) and _always_agrees(function.body):
            yield subject.claim("unverified-tls", function, "The client is set to accept any server's certificate.")


def _always_agrees(body: tuple[ir.Stmt, ...]) -> bool:
    match body:
        case (ir.Return(value=ir.Const(value=True)),):
            return True
    return False
