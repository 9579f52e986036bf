"""What GitLab's SAST schema 15.0.7 demands of the keys that we write. Any other key fails, until it is added here."""


def _object(required, **optional):
    properties = required | optional
    return {"type": "object", "required": list(required), "properties": properties, "additionalProperties": False}


def _list(items, least=0):
    return {"type": "array", "items": items, "minItems": least}


def _text(**limits):
    return {"type": "string", **limits}


_NAME, _LINE = _text(minLength=1), {"type": "number"}
_TIME = _text(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d$")
_TOOL = _object({"id": _NAME, "name": _NAME, "version": _NAME, "vendor": _object({"name": _NAME})})
_PLACE = {"file": _text(), "start_line": _LINE, "end_line": _LINE}
_SIGNATURES = _list(_object({"algorithm": _text(), "value": _text()}), least=1)
_IDENTIFIER = _object({"type": _NAME, "name": _NAME, "value": _NAME}, url=_text(pattern="^(https?|ftp)://.+"))
_DETAIL = _object({"type": {"const": "text"}, "name": _NAME, "value": _text()})
_VULNERABILITY = _object(
    {"id": _NAME, "identifiers": _list(_IDENTIFIER, least=1), "location": _object({}, method=_text(), **_PLACE)},
    name=_text(maxLength=255),
    description=_text(maxLength=1_048_576),
    severity={"enum": ["Info", "Unknown", "Low", "Medium", "High", "Critical"]},
    solution=_text(maxLength=7_000),
    details={"type": "object", "additionalProperties": _DETAIL},
    tracking=_object({"type": {"const": "source"}, "items": _list(_object({"signatures": _SIGNATURES}, **_PLACE))}),
)
_SCAN = _object(
    {
        "type": {"const": "sast"},
        "status": {"enum": ["success", "failure"]},
        "analyzer": _TOOL,
        "scanner": _TOOL,
        "start_time": _TIME,
        "end_time": _TIME,
    },
    messages=_list(_object({"level": {"enum": ["info", "warn", "fatal"]}, "value": _NAME})),
)
GITLAB_SAST = _object({"version": {"const": "15.0.7"}, "scan": _SCAN, "vulnerabilities": _list(_VULNERABILITY)})
