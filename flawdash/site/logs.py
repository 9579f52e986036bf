"""Log records as one JSON object a line, or as plain text. Fields given as `extra` are kept in both."""

import json
import logging
from datetime import UTC, datetime

from scanner.model.printable import printable, printable_line

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime", "request", "server_time"}


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {name: value for name, value in vars(record).items() if name not in _BUILT_IN}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        words = [self.formatTime(record, "%H:%M:%S"), record.levelname.lower(), record.getMessage()]
        line = printable_line(" ".join([*words, *(f"{name}={value}" for name, value in _fields(record).items())]))
        return f"{line}\n{printable(self.formatException(record.exc_info))}" if record.exc_info else line
