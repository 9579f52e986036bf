"""The places in which middleware leaves data for a handler: `req.target`, `res.locals`, `ctx.state`."""

from scanner.dataflow.taint import Taint
from scanner.dataflow.values import Value
from scanner.rules.index import RuleIndex

_SHELVES = {("express.Response", "locals"): "res.locals", ("koa.Context", "state"): "ctx.state"}
# What the server or a library puts on a request, and the client does not choose.
_SERVERS_OWN = frozenset({
    "user", "auth", "session", "app", "server", "db", "log", "logger", "socket", "connection", "method", "protocol",
    "ip", "id", "userId", "route", "res", "hostname", "baseUrl",
})  # fmt: skip


def handover_name(rules: RuleIndex, owner: Value, name: str) -> str | None:
    if owner.library == "express.Request" and name not in _SERVERS_OWN and not rules.step(owner.library, f".{name}"):
        return f"req.{name}"
    return _SHELVES.get((owner.library, name))


def handed_over(rules: RuleIndex, owner: Value, name: str) -> Value | None:
    """It stands for whatever the route's middleware leaves there, as a parameter does for its argument."""
    root = handover_name(rules, owner, name)
    return Value((Taint("parameter", root),)) if root else None
