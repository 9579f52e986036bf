"""Broken ciphers and modes, fixed initialisation vectors, and short keys."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.name_hints import Words
from scanner.program.syntax import argument, called_name, last_name, option

HINTS = (
    ".new(",
    "cipher",
    "modes.",
    "algorithms.",
    ".generate(",
    "generate_private_key",
    "newkeys",
    " ^ ",
    "def encrypt",
)

_LIBRARIES = ("Crypto.", "Cryptodome.", "cryptography.", "crypto.", "crypto-js.", "rsa.", "pyDes.", "AES.", "DES.")
_BROKEN = re.compile(r"\b(DES3?|TripleDES|ARC[24]|RC[24]|Blowfish|IDEA|CAST5?|XOR|bf)\b", re.IGNORECASE)
_CIPHERS = Words("encrypt cipher")
_SHORTEST_RSA_KEY = 2048


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    calls = [(call, name) for call in code.index.calls if (name := code.library(call.callee)).startswith(_LIBRARIES)]
    yield from first(claim for call, name in calls for claim in _weak(subject, call, name))
    if "b64encode" in code.text and "encrypt" in code.name:
        encodes = [call for call in code.index.calls if called_name(call).endswith("b64encode")]
        if all(call in encodes or called_name(call) in ("encode", "decode", "str") for call in code.index.calls):
            yield from (
                subject.claim("weak-cipher", call, "Base64 is an encoding that anyone can undo.")
                for call in encodes[:1]
            )
    if " ^ " in code.text and _CIPHERS.within(code.name) and not calls:
        mixed = (node for node in ir.walk(code.unit.body) if isinstance(node, ir.Binary) and node.op == "^")
        for node in first(mixed):
            yield subject.claim("weak-cipher", node, "XOR with a reused key is undone by anyone who knows one message.")


def _weak(subject: Subject, call: ir.Call, library: str) -> Iterator[Claim]:
    code, name = subject.code, called_name(call)
    named = code.string(argument(call, 0)) or "" if name.startswith("createCipher") else ""
    if name in ("generate", "generate_private_key", "newkeys"):
        size = code.constant(option(call, "key_size", "bits") or argument(call, int(name == "generate_private_key")))
        if (
            size
            and isinstance(size.value, int)
            and size.value < _SHORTEST_RSA_KEY
            and re.search("[rd]sa", library, re.I)
        ):
            yield subject.claim("short-key", call, f"A key of {size.value} bits is too short to resist factoring.")
    elif name.lower().startswith(("decrypt", "encrypt", "update")) and "()" in library:
        return
    elif broken := _BROKEN.search(f"{library} {named}"):
        yield subject.claim("weak-cipher", call, f"{broken[1]} is a broken cipher.")
    elif name == "ECB" or "ecb" in named.lower() or any(last_name(given) == "MODE_ECB" for given in _options(call)):
        yield subject.claim(
            "weak-cipher", call, "ECB mode encrypts equal blocks alike, so the data's patterns show through."
        )
    elif _is_fixed(code, _vector(call, name)):
        yield subject.claim("fixed-iv", call, "The cipher is given the same initialisation vector every time.")


def _options(call: ir.Call) -> tuple[ir.Expr, ...]:
    return (*call.args, *(keyword.value for keyword in call.keywords))


def _vector(call: ir.Call, name: str) -> ir.Expr | None:
    if name in ("CBC", "CTR", "CFB", "OFB", "GCM"):
        return argument(call, 0)
    takes_mode = name == "createCipheriv" or (
        name == "new" and any("MODE_" in last_name(each) for each in _options(call))
    )
    return argument(call, 2, "iv", "IV", "nonce") if takes_mode else None


def _is_fixed(code: TracedCode, value: ir.Expr | None) -> bool:
    written = value and code.written(value)[1]
    if isinstance(written, ir.Binary):
        return isinstance(written.left, ir.Const) and isinstance(written.right, ir.Const)
    return isinstance(written, ir.Const) and isinstance(written.value, str)
