"""Mutations that add or remove the one thing that makes a sample safe. Where that is not sure, they decline."""

import ast
import re

from scanner.languages.python.edits.draft import Draft, assigned_in, expression, names_in

# Digits alone exploit none of these, however they are decoded later.
_HARMLESS_WITH_DIGITS = {22, 23, 77, 78, 79, 89, 90, 94, 95, 643, 943, 1336}
_SANITISERS = {
    22: r"secure_filename|basename",
    78: r"quote",
    79: r"\w*escape\w*|clean",
    89: r"int",
}
_GUARDS = {306: r"(login|auth\w*|jwt|token)_required", 862: r"\w+_required|user_passes_test|requires?_(role|admin)\w*"}
_HASH_CWES = {327, 328}
# (CWEs, what matches the start of an expression, what it becomes)
_STRENGTHEN = (
    (_HASH_CWES, r"hashlib\.(md5|sha1)\(", "hashlib.sha256("),
    (_HASH_CWES, r"(?i)hashlib\.new\('(md5|sha-?1)'", "hashlib.new('sha256'"),
    (
        {330, 338},
        r"random\.(?=(choices?|getrandbits|normalvariate|rand\w+|sample|uniform)\()",
        "random.SystemRandom().",
    ),
    ({502}, r"yaml\.(?:unsafe_)?load\(([\w.]+)(, [\w.=]+)?\)$", r"yaml.safe_load(\1)"),
    ({614}, r"([\w.]+\.set_cookie\(.*\bsecure=)False", r"\1True"),
    ({295}, r"([\w.]+\(.*\bverify=)False", r"\1True"),
)
_WEAKEN = (
    (_HASH_CWES, r"hashlib\.sha(256|384|512)\(", "hashlib.md5("),
    (_HASH_CWES, r"(?i)hashlib\.new\('sha-?(256|384|512)'", "hashlib.new('md5'"),
    ({330, 338}, r"random\.SystemRandom\(\)\.(?=\w+\()", "random."),
    ({614}, r"([\w.]+\.set_cookie\(.*\bsecure=)True", r"\1False"),
    ({295}, r"([\w.]+\(.*\bverify=)True", r"\1False"),
    ({502}, r"yaml\.safe_load(?=\(request\.(data|body)\)$)", "yaml.unsafe_load"),
)
_SQL = re.compile(r"\b(SELECT|UPDATE|DELETE|WHERE|(GROUP|ORDER) BY)\b")
_NOT_THE_OWNER = re.compile(r"\w\.\w+ != (\w+\.)?(current_)?user\b")
_REQUEST_READ = re.compile(r"request\.(args|form|values|cookies|headers|GET|POST|COOKIES|query_params)(\.get)?")


def protect(draft: Draft) -> bool:
    cwe, *others = set(draft.original.cwes)
    if others:
        return False
    return (
        _swap(draft, cwe, _STRENGTHEN) or _add_guard(draft, cwe) or (cwe in _HARMLESS_WITH_DIGITS and _to_digits(draft))
    )


def unprotect(draft: Draft) -> bool:
    removals = _remove_guard, _remove_sanitiser, _remove_allow_list, _remove_ownership_check
    return any(
        _swap(draft, cwe, _WEAKEN) or any(remove(draft, cwe) for remove in removals)
        for cwe in sorted(set(draft.original.cwes))
    )


def _swap(draft: Draft, cwe: int, swaps: tuple[tuple[set[int], str, str], ...]) -> bool:
    # A fast hash of a password is a flaw whichever hash it is.
    if cwe in _HASH_CWES and re.search("passw|pwd", " ".join([draft.function.name, *names_in(draft.function)]), re.I):
        return False
    own = [(re.compile(pattern), becomes) for cwes, pattern, becomes in swaps if cwe in cwes]

    def swapped(node: ast.expr) -> ast.expr | None:
        code = ast.unparse(node) if isinstance(node, ast.Call) else ""
        return next((expression(p.sub(becomes, code, 1)) for p, becomes in own if p.match(code)), None)

    return bool(own and draft.rewrite(swapped))


def _last_name(node: ast.expr) -> str:
    callee = node.func if isinstance(node, ast.Call) else node
    return callee.attr if isinstance(callee, ast.Attribute) else callee.id if isinstance(callee, ast.Name) else ""


def _remove_guard(draft: Draft, cwe: int) -> bool:
    decorators = draft.function.decorator_list
    kept = [node for node in decorators if cwe not in _GUARDS or not re.fullmatch(_GUARDS[cwe], _last_name(node))]
    draft.function.decorator_list = kept
    return len(kept) < len(decorators)


def _refusals(draft: Draft) -> list[ast.If]:
    """The function's own `if`s that do nothing but end the request."""

    def ends(statement: ast.stmt) -> bool:
        aborts = isinstance(statement, ast.Expr) and _last_name(statement.value) == "abort"
        return aborts or isinstance(statement, ast.Raise | ast.Return)

    return [node for node in draft.function.body if isinstance(node, ast.If) and not node.orelse and ends(node.body[0])]


def _remove_allow_list(draft: Draft, cwe: int) -> bool:
    """Only if the name is read from the request once, and is otherwise only ever formatted into SQL."""
    body = draft.function.body
    read = {name for s in body if isinstance(s, ast.Assign) and _reads_request(s.value) for name in assigned_in(s)}
    for refusal in _refusals(draft) if cwe == 89 else ():
        match refusal.test:
            case ast.Compare(left=ast.Name(id=name), ops=[ast.NotIn()]) if name in read:
                rest = [node for statement in body if statement is not refusal for node in ast.walk(statement)]
                mentions = sum(isinstance(node, ast.Name) and node.id == name for node in rest)
                texts = [n for n in rest if isinstance(n, ast.JoinedStr) and _SQL.search(ast.unparse(n))]
                fields = [part for text in texts for part in text.values if isinstance(part, ast.FormattedValue)]
                if 0 < sum(ast.unparse(field.value) == name for field in fields) == mentions - 1:
                    body.remove(refusal)
                    return True
    return False


def _remove_ownership_check(draft: Draft, cwe: int) -> bool:
    """Only if that check is all that the function does with the user, so that no query filters by owner too."""
    checks = [refusal for refusal in _refusals(draft) if _NOT_THE_OWNER.search(ast.unparse(refusal.test))]
    rest = [statement for statement in draft.function.body if statement not in checks]
    if cwe != 639 or not checks or not rest or re.search("(?i)user|owner|session", " ".join(map(ast.unparse, rest))):
        return False
    draft.function.body = rest
    return True


def _add_guard(draft: Draft, cwe: int) -> bool:
    """Missing authentication is cured by the decorator that the file's other functions use."""
    used = (node for sibling in draft.siblings for node in getattr(sibling, "decorator_list", ()))
    guard = next((node for node in used if re.fullmatch(_GUARDS[306], _last_name(node))), None)
    if cwe != 306 or guard is None:
        return False
    draft.function.decorator_list.append(guard)
    return True


def _reads_request(node: ast.expr) -> bool:
    owner = node.func if isinstance(node, ast.Call) else node.value if isinstance(node, ast.Subscript) else None
    return isinstance(owner, ast.Attribute) and bool(_REQUEST_READ.fullmatch(ast.unparse(owner)))


def _to_digits(draft: Draft) -> bool:
    """Only if plain reads of the request are all the input that the function has."""
    nodes = [node for statement in draft.function.body for node in ast.walk(statement)]
    reads = [node for node in nodes if isinstance(node, ast.expr) and _reads_request(node)]
    inert = [n for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n) in ("request.method", "request.user")]
    mentions = sum(isinstance(node, ast.Name) and node.id == "request" for node in nodes)
    parameters = {node.arg for node in ast.walk(draft.function.args) if isinstance(node, ast.arg)}
    if not reads or mentions > len(reads) + len(inert) or parameters - {"request"}:
        return False
    return bool(draft.rewrite(lambda node: expression(f"str(int({ast.unparse(node)}))") if node in reads else None))


def _remove_sanitiser(draft: Draft, cwe: int) -> bool:
    """Only if every sanitiser in the function is sure to be given request data, and nothing else checks that data."""
    if cwe not in _SANITISERS:
        return False

    def argument(node: ast.AST) -> ast.expr | None:
        is_sanitiser = isinstance(node, ast.Call) and node.args and re.fullmatch(_SANITISERS[cwe], _last_name(node))
        return node.args[0] if isinstance(node, ast.Call) and is_sanitiser else None

    def is_request_data(node: ast.expr | None) -> bool:
        if node is None:
            return False
        return (
            _reads_request(node) or (isinstance(node, ast.Name) and node.id in held) or is_request_data(argument(node))
        )

    held: set[str] = set()
    for statement in draft.function.body:
        if not all(is_request_data(given) for node in ast.walk(statement) if (given := argument(node))):
            return False
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if is_request_data(value):
                held.add(name)
            case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=ast.Name()), orelse=[]):
                pass  # a default for an empty value
            case ast.If() | ast.Match() | ast.Assert() | ast.Try() | ast.For() | ast.While():
                return False
            case _ if held.intersection(assigned_in(statement)):
                return False
    # A query with bound parameters is safe without the conversion.
    if cwe == 89 and any(
        isinstance(n, ast.Call) and _last_name(n) != "get" and n.args[1:] for n in ast.walk(draft.function)
    ):
        return False
    if cwe == 89 and not any(isinstance(node, ast.JoinedStr) for node in ast.walk(draft.function)):
        return False
    removed = False
    while draft.rewrite(argument):
        removed = True
    return removed
