"""Which parts of a request, and of who sent it, an expression is spelt as. The idioms are those of every framework."""

from typing import Literal, NamedTuple

from scanner.model import ir
from scanner.model.ir import Expr
from scanner.program.name_hints import ACCOUNT, CREDENTIAL, CSRF, SIGNED_IN, Words
from scanner.program.syntax import called_name, chain_names, key_read, last_name, receiver_of, text_of
from scanner.secrets.names import words_of

Channel = Literal["path", "query", "body", "cookie", "header", "identity"]

WHOLE = ""  # the field of a container that the client fills freely
DECLARED = "*"  # of one that holds only the fields that a form or schema declares
SOME = "?"  # of a part whose name is not known


class Input(NamedTuple):
    channel: Channel
    field: str
    direct: bool = True  # the value itself, at most converted; otherwise something that was found or made with it

    @property
    def is_chosen(self) -> bool:
        """Whether the client picks this very value."""
        return self.direct and self.channel != "identity"

    @property
    def tells_who(self) -> bool:
        """Whether it is the signed-in user, or a credential that stands for one."""
        if self.channel in ("cookie", "header"):
            return CREDENTIAL.within(self.field) and not CSRF.within(self.field)
        if self.channel == "path" and self.field == "sid":  # the id of anything that starts with an s
            return False
        return self.channel == "identity" or (CREDENTIAL.ends(self.field) and not CSRF.within(self.field))


def _channels(**names: str) -> dict[str, Channel]:
    return {name: channel for channel, listed in names.items() for name in listed.split()}  # type: ignore[misc]


_REQUESTS = frozenset({"request", "req", "ctx"})
_PARTS = _channels(
    query="args GET query query_params query_arguments searchParams",
    body="form POST json get_json data body values post get_data payload arguments body_arguments formData",
    path="params match_info path_params view_args matchdict",
    cookie="cookies COOKIES",
    header="headers META header get environ",
)
_READERS = _channels(
    query="get_argument get_arguments get_query_argument",
    body="get_body_argument",
    cookie="get_cookie",
)
_DECLARED_DATA = frozenset({"cleaned_data", "validated_data"})
_IDENTITY_HOLDERS = _REQUESTS | {"g", "state", "locals", "context"}
# What frameworks and the project's own middleware hang on the request, once they know who sent it.
_IDENTITY_FIELDS = Words(
    "auth identity principal claims jwt uid userid username isauthenticated signedcookies project tenant "
    "organization org team workspace"
)
_IDENTITY_CALLS = Words(
    "getjwtidentity getjwt getjwtclaims currentuser getcurrentuser getsecurecookie getsignedcookie authorizeduserid "
    "getserversession currentidentity currenttoken getprincipal getauthentication"
)
_DATABASES = frozenset({"db", "database", "sa", "orm", "requests", "http"})


def spelt_input(expr: Expr) -> Input | None:
    """The input that `expr` reads by its own last step, if it is one of the usual spellings."""
    if isinstance(expr, ir.Name):
        return Input("identity", "user") if _is_identity_call(expr.id) else None
    if isinstance(expr, ir.Attribute):
        return _attribute_input(expr, last_name(expr.value))
    if isinstance(expr, ir.Index):
        return _session_input(expr.value, text_of(expr.key) or last_name(expr.key))
    if isinstance(expr, ir.Binary) and expr.op in ("in", "not in"):
        return _session_input(expr.right, text_of(expr.left) or last_name(expr.left))
    if isinstance(expr, ir.Call):
        return _call_input(expr, called_name(expr))
    return None


def is_session(expr: Expr | None) -> bool:
    """Whether `expr` is the web session, as opposed to a database's or an HTTP client's."""
    return last_name(expr) in ("session", "_SESSION") and _DATABASES.isdisjoint(chain_names(expr))


def _is_identity_call(name: str) -> bool:
    return name.replace("_", "").lower() in _IDENTITY_CALLS


def _attribute_input(expr: ir.Attribute, holder: str) -> Input | None:
    name = expr.name
    if holder in _REQUESTS and name in _PARTS:
        return Input(_PARTS[name], WHOLE)
    if holder in _REQUESTS and name in ("authorization", "user_agent", "referrer"):
        return Input("header", name)
    if name == "payload" and holder in ("api", "ns"):  # Flask-RESTX's
        return Input("body", WHOLE)
    if name in _DECLARED_DATA:
        return Input("body", DECLARED)
    if name == "data" and isinstance(expr.value, ir.Attribute) and last_name(expr.value.value).endswith("form"):
        return Input("body", holder)
    if holder == "self" and name in ("kwargs", "headers"):
        return Input("path" if name == "kwargs" else "header", WHOLE)
    if holder in _IDENTITY_HOLDERS and (ACCOUNT.within(name) or _IDENTITY_FIELDS.within(name)):
        return None if "agent" in words_of(name) else Input("identity", name)
    if _is_identity_call(name):
        return Input("identity", "user")
    return _session_input(expr.value, name) if holder == "session" else None


def _call_input(call: ir.Call, name: str) -> Input | None:
    receiver = receiver_of(call)
    if name in _READERS and call.args:
        return Input(_READERS[name], text_of(call.args[0]) or SOME)
    if name == "parse_args" and not call.args and receiver is not None and last_name(receiver) != "parser":
        return Input("body", DECLARED)
    if name in ("parse_qs", "parse_qsl", "FieldStorage"):
        return Input("query", WHOLE)
    if name == "getToken" and call.args:  # Auth.js's
        return Input("identity", "token")
    if name in ("decode", "verify") and last_name(receiver) == "jwt":
        return Input("identity", "token")
    key = key_read(call)
    return _session_input(receiver, key) if key is not None and name != "pop" else None


def _session_input(holder: Expr | None, key: str) -> Input | None:
    signed_in = is_session(holder) and SIGNED_IN.within(key) and not CSRF.within(key)
    return Input("identity", f"session {key}") if signed_in else None
