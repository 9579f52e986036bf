"""Guards that are there, but let a request through: they are skipped, or their refusal ends nothing."""

from collections.abc import Iterator
from itertools import chain, islice

from scanner.checks.effects import effect_under
from scanner.checks.guards.refusals import ending, has_status, refuses
from scanner.checks.subject import MOST_TESTS, Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.model.ir import Expr
from scanner.program.name_hints import CSRF, Words
from scanner.program.syntax import arguments_of, called_name, chain_names, last_name, own_name, words_in
from scanner.program.unit_index import Block, Branch
from scanner.secrets.names import secret_kind

HINTS = ("401", "403", "unauthori", "forbidden", "denied", "signature", "_digest(", "timingsafe", "csrf", "oauth")

_PROOFS = Words("signature sig hmac authorization authheader otp totp")
_SENT = Words("headers header query args params body cookies form get post")
_CONFIGURED = Words("env environ getenv config settings options opts conf cfg")
_SAME_SECRET = Words("comparedigest timingsafe constanttime securecompare safecompare safeequal safeeq")
_VERIFIES = Words("verify validate valid check compare checkpw")
_WHAT_FAILED = Words("signature csrf xsrf state")
_GOES_ON = Words("next call_next get_response")
_REPLIES = Words("res response reply self ctx")
_ENDS_BY_ITSELF = Words("abort throw raise assert halt error exception")
_REFUSAL = Words("unauthorized unauthorised forbidden denied")
_MOST_HOPS = 3


def claims(subject: Subject) -> Iterator[Claim]:
    branches = subject.code.index.branches
    tests = ((branch, *test) for branch in branches for test in _presence_tests(branch.node.test))
    of_credentials = islice((test for test in tests if _credential_name(subject.code, test[1])), MOST_TESTS)
    skipped = (_skipped(subject, branch, value, is_present=is_present) for branch, value, is_present in of_credentials)
    yield from first(chain.from_iterable(skipped))
    yield from first(claim for branch in branches for claim in _not_ended(subject, branch))


def _skipped(subject: Subject, branch: Branch, value: Expr, *, is_present: bool) -> Iterator[Claim]:
    """A check that runs only if a credential was sent, or only if a secret is configured."""
    code, node = subject.code, branch.node
    name = _credential_name(code, value)
    if not (check := (_check_within if is_present else _check_after)(code, branch, value)):
        return
    is_sent = _is_sent(code, value)
    if _is_tested_elsewhere(code, node, value) or (is_present and _is_refused_later(code, node)):
        return
    step = Step(code.site(check), "this check is then left out", "guard")
    if is_sent and not _signs_someone_in(code, node if is_present else None):
        rule = "missing-csrf-check" if CSRF.within(name) or name == "state" else "bypassable-guard"
        yield subject.claim(rule, node, f"A request that leaves out `{name}` is let through unchecked.", step)
    elif not is_sent and name != "state" and _is_configured(code, value):
        # Many programs offer a password as an option, for those who do not run them at home.
        message = f"Every request is let through unchecked while `{name}` is not set."
        is_an_option = secret_kind(name) == "password"
        yield subject.claim("bypassable-guard", node, message, step, confidence="low" if is_an_option else None)


def _presence_tests(test: Expr, joined_by: str = "") -> Iterator[tuple[Expr, bool]]:
    """Each value that must be there for the test to hold (True), or whose absence is enough for that (False)."""
    if isinstance(test, ir.Binary) and test.op in ("and", "or") and joined_by in ("", test.op):
        for side in (test.left, test.right):
            yield from (each for each in _presence_tests(side, test.op) if each[1] == (test.op == "and"))
    elif isinstance(test, ir.Binary):
        if isinstance(test.right, ir.Const) and not test.right.value and test.op in ("is", "==", "is not", "!="):
            yield test.left, test.op in ("is not", "!=")
    elif isinstance(test, ir.Unary):
        if test.op == "not" and not isinstance(test.operand, ir.Binary):
            yield test.operand, False
    else:
        yield test, True


def _credential_name(code: TracedCode, value: Expr) -> str:
    if isinstance(value, ir.Call) and last_name(value) == called_name(value):
        return ""
    names = (last_name(code.written(value)[1]), last_name(value))
    return next((it for it in names if secret_kind(it) or _PROOFS.within(it) or CSRF.within(it) or it == "state"), "")


def _is_sent(code: TracedCode, value: Expr) -> bool:
    names = chain_names(code.written(value)[1])
    return (
        bool(code.chosen(value))
        or "headers" in names
        or (names[:1] in (["req"], ["request"]) and _SENT.within(*names[1:2]))
    )


def _is_configured(code: TracedCode, value: Expr) -> bool:
    owner, written = code.written(value)
    is_a_field = isinstance(written, ir.Attribute) and own_name(written.value) in code.language.receivers
    is_given = isinstance(written, ir.Name) and not code.inputs(value) and secret_kind(written.id) == "key"
    return is_a_field or is_given or owner is not code or not _CONFIGURED.isdisjoint(words_in(written))


def _check_within(code: TracedCode, branch: Branch, value: Expr) -> ir.Node | None:
    """`if token and token != expected: refuse`, in one test or in two."""
    node = branch.node
    if node.otherwise and (ending(node.otherwise) or isinstance(node.otherwise[0], ir.If)):
        return None
    if ending(node.then) and not isinstance(node.then[0], ir.If):
        return node if _rejects(code, node, value) else None
    inner = (each for each in ir.walk(node.then) if isinstance(each, ir.If))
    check = next((each for each in inner if _rejects(code, each, value)), None)
    return None if isinstance(node.then[-1] if node.then else None, ir.Return) else check


def _check_after(code: TracedCode, branch: Branch, value: Expr) -> ir.Node | None:
    """`if not secret: return True`, and then the comparison."""
    node = branch.node
    if not _lets_through(node.then):
        return None
    later = (each.node for each in code.index.branches if each.node.row > node.row)
    if check := next((each for each in later if _rejects(code, each, value)), None):
        return check
    agrees = any(isinstance(each, ir.Const) and each.value is True for each in ir.walk(node.then[-1]))
    results = (each for each in code.index.returns if agrees and each.row > node.row)
    return next((each for each in results if _compares_secrets(each) and _rests_on(code, each, value)), None)


def _lets_through(block: Block) -> bool:
    last = block[-1] if block else None
    if not isinstance(last, ir.Return) or refuses(block):
        return False
    calls = [each for each in ir.walk(block) if isinstance(each, ir.Call)]
    if any(called_name(call) in _GOES_ON and all(isinstance(it, ir.Name) for it in call.args) for call in calls):
        return True
    if last.value is None or isinstance(last.value, ir.Const):
        agrees = last.value is not None and last.value.value is True
        is_silent = last.value is None or last.value.value is None
        return agrees or (is_silent and all("log" in "".join(chain_names(call)).lower() for call in calls))
    return isinstance(last.value, ir.Call) and any(isinstance(each, ir.Spread) for each in last.value.args)


def _rejects(code: TracedCode, node: ir.If, value: Expr) -> bool:
    """Whether it holds the value against another, and turns the request away for a mismatch."""
    comparisons = (
        each for each in _made_of(code, node.test) if _is_a_comparison(each) and _rests_on(code, each, value)
    )
    comparison = next(comparisons, None)
    head = ending(node.then)
    if comparison is None or not head:
        return False
    raises = isinstance(head[-1], ir.Raise) or has_status(head, 400)
    return refuses(head) or (raises and (_compares_secrets(comparison) or not _WHAT_FAILED.isdisjoint(words_in(head))))


def _is_a_comparison(node: ir.Node) -> bool:
    if isinstance(node, ir.Call):
        return _SAME_SECRET.within(called_name(node)) or _VERIFIES.within(called_name(node))
    return isinstance(node, ir.Binary) and node.op == "!=" and not isinstance(node.right, ir.Const)


def _compares_secrets(node: ir.Node) -> bool:
    calls = (each for each in ir.walk(node) if isinstance(each, ir.Call))
    return _SAME_SECRET.within(*map(called_name, calls))


def _made_of(code: TracedCode, root: ir.Node, hops: int = _MOST_HOPS) -> Iterator[ir.Node]:
    """Its nodes, and those of the values that its variables were given."""
    for node in ir.walk(root):
        yield node
        for binding in code.index.reaching(node)[:1] if hops and isinstance(node, ir.Name) else ():
            yield from _made_of(code, binding.value, hops - 1) if binding.value else ()


def _rests_on(code: TracedCode, root: ir.Node, value: Expr) -> bool:
    return any(_is_same(each, value) for each in _made_of(code, root))


def _is_same(one: ir.Node, other: Expr) -> bool:
    return type(one) is type(other) and last_name(one) == last_name(other)


def _is_tested_elsewhere(code: TracedCode, node: ir.If, value: Expr) -> bool:
    """Whether another branch may deal with its absence."""
    others = (each.node for each in code.index.branches if each.node is not node)
    tested = (each.operand for other in others for each in ir.walk(other.test) if isinstance(each, ir.Unary))
    return any(_is_same(each, value) for each in tested) or any(
        isinstance(outer, ir.If) and any(_is_same(each, value) for each in ir.walk(outer.test))
        for outer in code.index.around(node)
    )


def _is_refused_later(code: TracedCode, node: ir.If) -> bool:
    """Then this is one of several ways in."""
    last = max(each.row for each in ir.walk(node))
    later = (each for each in ir.walk(code.unit.body) if each.row > last and isinstance(each, ir.Return | ir.Raise))
    return any(refuses((each,)) for each in later)


def _signs_someone_in(code: TracedCode, within: ir.If | None) -> bool:
    """A credential that only says who is asking may be left out: the request then goes on as a stranger's."""
    targets = (it for each in ir.walk(within or code.unit.body) if isinstance(each, ir.Assign) for it in each.targets)
    if any(not isinstance(target, ir.Name) for target in targets):
        return True
    inside = {id(each) for each in ir.walk(within)}
    made = (binding for binding in code.index.bindings if id(binding.node) in inside)
    gives_back = within is None and any(isinstance(each.value, ir.Name | ir.Attribute) for each in code.index.returns)
    return gives_back or any(id(use) not in inside for binding in made for use in binding.uses)


def _not_ended(subject: Subject, branch: Branch) -> Iterator[Claim]:
    """`if (!user) res.sendStatus(401);` with no `return`, and `HTTPException(403)` with no `raise`."""
    code, block = subject.code, branch.node.then
    last = block[-1] if block else None
    if not isinstance(last, ir.Evaluate) or not isinstance(call := last.value, ir.Call):
        return
    if any(isinstance(each, ir.Return | ir.Raise | ir.Jump) for each in block) or not _is_a_refusal(call):
        return
    name, is_own = called_name(call), code.callee(call) is not None
    if name[:1].isupper() and not code.language.capitalises_functions:
        is_handed_the_reply = not _REPLIES.isdisjoint(map(own_name, arguments_of(call)))
        if not is_handed_the_reply and name.endswith(("Error", "Exception", "Response", "Forbidden", "Denied")):
            message = f"`{name}` is made but neither raised nor returned, so the request goes on."
            yield subject.claim("bypassable-guard", last, message)
    elif chain_names(call)[0] in _REPLIES and not is_own and (name == "send_error" or not _ENDS_BY_ITSELF.within(name)):
        for statement in _until_it_leaves(branch.following):
            calls = (each for each in ir.walk(statement) if isinstance(each, ir.Call))
            goes_on = any(called_name(each) == "next" and not each.args for each in calls)
            if goes_on or effect_under(code, statement, "deletes", "writes", "runs a command"):
                message = "The refusal is sent, but nothing returns, so the request is served all the same."
                yield subject.claim("bypassable-guard", last, message, Step(code.site(statement), "this still runs"))


def _is_a_refusal(call: ir.Call) -> bool:
    return has_status((ir.Evaluate(call.row, call),), 401, 403) or _REFUSAL.within(called_name(call))


def _until_it_leaves(block: Block) -> Iterator[ir.Stmt]:
    """Up to a test too, which may ask the same again."""
    for statement in block:
        if isinstance(statement, ir.If | ir.Raise):
            return
        yield statement
        if isinstance(statement, ir.Return):
            return
