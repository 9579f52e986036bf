"""Gunicorn's settings: `gunicorn --config python:flawdash.operations.gunicorn flawdash.wsgi`."""

from flawdash.operations.probe import bind_address
from flawdash.site import environment

bind = bind_address()
workers = environment.read(environment.Environment).web_processes
threads = 8  # so that a slow upload holds up nobody
timeout = 120
logconfig_dict = {
    "formatters": {"json": {"()": "flawdash.site.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"gunicorn.error": {"level": "INFO", "propagate": True}, "gunicorn.access": {"level": "WARNING"}},
}
