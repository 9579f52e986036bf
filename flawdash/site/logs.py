"""Log records as one JSON object a line, or as plain text. Fields given as `extra` are kept in both."""

import logging
from typing import Any

from pythonjsonlogger import core, json

from scanner.model.printable import printable, printable_line

_BUILT_IN = [*core.RESERVED_ATTRS, "request", "server_time"]


class JsonFormatter(json.JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
        fields = "levelname,name,process,message"
        super().__init__(fields, style=",", rename_fields=names, reserved_attrs=_BUILT_IN, timestamp="time")

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        return log_data | {"level": log_data["level"].lower()}


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        words = [self.formatTime(record, "%H:%M:%S"), record.levelname.lower(), record.getMessage()]
        words += [f"{name}={value}" for name, value in vars(record).items() if name not in _BUILT_IN]
        line = printable_line(" ".join(words))
        return f"{line}\n{printable(self.formatException(record.exc_info))}" if record.exc_info else line
