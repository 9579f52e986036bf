"""Redirects that are meant to stay on the site, and can leave it (CWE-601)."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.dataflow.state import NO_OTHER_HOST
from scanner.dataflow.summaries import flow_of
from scanner.dataflow.traced_code import TracedCode
from scanner.languages.python.checks.gates import must_pass
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.outline import spelling
from scanner.program.syntax import called_name, last_name, receiver_of, text_of

_REDIRECTS = re.compile(r"\w*[Rr]edirect|HTTPFound|HTTPMovedPermanently")
_FOR_A_REDIRECT = re.compile(r"(?i)redirect|next_(?:url|page)|came_from|return_(?:url|to)|safe_url")
_MINDS_SLASHES = re.compile(r"""["'^]//|\\\\|\.(?:full)?match\(|\.l?strip\(["']/|leading_slash|allowed_host""")
_OWN_PATH = re.compile(r"(?:^|\.)(?:request|req)\.(?:path|path_info|raw_path|uri|get_full_path)$")
_TIDIES_A_SLASH = re.compile(r"""\+=? ["']/["']|(?:%s|\})/["']|\.rstrip\(["']/["']""")
_BUILDERS = ("join", "format")
_FIXED_START = re.compile(r"\^?/?[\w-]")


def weak_validators(subject: Subject) -> Iterator[Claim]:
    """One finding at the function to mend. The flows that pass through it are leads."""
    code = subject.code
    if code.unit.kind != "function" or _MINDS_SLASHES.search(code.text) or not _is_for_redirects(code):
        return
    if _passes_an_empty_host(code) or _compares_a_joined_host(code):
        row = next(row for row, text in enumerate(code.unit.text) if "netloc" in text.lower())
        message = f"`{code.name}` accepts `///host`, in which Python sees no host, though a browser goes there."
        yield subject.claim("weak-redirect-check", row, message)


def joined_targets(subject: Subject) -> Iterator[Claim]:
    """The test is made on what `urljoin` gives, and the redirect goes to the target as it was sent."""
    code = subject.code
    if _MINDS_SLASHES.search(code.text):
        return
    tested = (node for branch in code.index.branches for node in code.index.backward(branch.node.test))
    joins = [node for node in tested if isinstance(node, ir.Call) and _is_a_join(code, node)]
    targets = {spelling(join.args[1]) for join in joins if len(join.args) == 2 and code.inputs(join.args[1])}
    for call in (call for call in code.index.calls if call.args and _REDIRECTS.fullmatch(called_name(call))):
        is_joined = any(node is join for node in code.index.backward(call.args[0]) for join in joins)
        if spelling(call.args[0]) in targets and not is_joined:
            message = "`urljoin` gives `///host` this site's host, but the redirect goes to it as it was sent."
            yield subject.claim("weak-redirect-check", call, message)


def leading_slashes(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if _MINDS_SLASHES.search(code.text) or re.search(r"netloc|hostname|\[1(?::2)?\]", code.text):
        return
    for call in code.index.calls:
        if called_name(call) == "startswith" and [text_of(each) for each in call.args] == ["/"]:
            is_a_target = _FOR_A_REDIRECT.search(f"{code.name} {last_name(receiver_of(call))}")
            if is_a_target and not code.inputs(receiver_of(call)) and must_pass(code, call):  # or else it is a flow
                yield subject.claim(
                    "weak-redirect-check", call, "`//host` starts with a slash too, and is another site."
                )


def _is_for_redirects(code: TracedCode) -> bool:
    users = (code, *map(code.other, code.program.callers(code.unit_id)))
    return any(_FOR_A_REDIRECT.search(each.text) for each in users)


def _passes_an_empty_host(code: TracedCode) -> bool:
    returned = flow_of(code.program, code.unit_id).summary.returned
    proved = frozenset[str]().union(*(check.facts for check in returned.when_true if check.root != "self"))
    kept = (taint.facts for taint in returned.taints if taint.exact and taint.root != "self")
    return any(NO_OTHER_HOST in facts and "redirect" not in facts for facts in (proved, *kept))


def _compares_a_joined_host(code: TracedCode) -> bool:
    """`urljoin` gives such a target the site's own host, and the caller then redirects to it as it was sent."""
    answers = [each.value for each in code.index.returns]
    is_a_test = bool(answers) and all(isinstance(each, ir.Binary | ir.Const) for each in answers)
    return is_a_test and any(_is_a_join(code, call) for call in code.index.calls)


def _is_a_join(code: TracedCode, call: ir.Call) -> bool:
    return code.library(call.callee).endswith("parse.urljoin")


def own_paths(subject: Subject) -> Iterator[Claim]:
    """Code that adds or drops a final slash serves any path. Flask's has lost its extra leading slashes."""
    code = subject.code
    if not _TIDIES_A_SLASH.search(code.text) or _MINDS_SLASHES.search(code.text):
        return
    if subject.routes and all(_FIXED_START.match(route.path) for route in subject.routes):
        return
    mentions = (n for n in ir.walk(code.unit.body) if isinstance(n, ir.Attribute) and _OWN_PATH.search(spelling(n)))
    paths = (each for each in mentions if not code.library(each).startswith(("flask.", "quart.")))
    for call in first(call for path in paths for call in _redirects_starting_with(code, path)):
        message = "The redirect goes to the request's own path, and a request for `//host/` makes that another site."
        yield subject.claim("weak-redirect-check", call, message)


def _redirects_starting_with(code: TracedCode, path: ir.Expr) -> Iterator[ir.Call]:
    is_tidied = False
    for holder, part in code.index.onward(
        path, lambda call, part: part is call.callee or called_name(call) in _BUILDERS
    ):
        if isinstance(holder, ir.Binary) and holder.op == "+" and part is holder.right:
            return
        if isinstance(holder, ir.Concat) and part is not holder.parts[0]:
            return
        is_tidied = is_tidied or bool(_TIDIES_A_SLASH.search(code.unit.text[holder.row]))
        if is_tidied and isinstance(holder, ir.Call) and _REDIRECTS.fullmatch(called_name(holder)):
            yield holder
