"""`flawdash serve`: the dashboard on loopback, with embedded workers unless `REDIS_URL` is set."""

import argparse
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack

from flawdash.cli.exit_codes import OK
from flawdash.site.startup import set_up_django
from scanner.model.errors import InputError

LOOPBACK = "127.0.0.1"
_KNOWN_USERS = "Sign in as before. To set a new password: flawdash manage changepassword admin"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes any free port")


def run(arguments: argparse.Namespace) -> int:
    return serve(arguments.port)


def serve(port: int, prepare: Callable[[], None] | None = None) -> int:
    """Serve until SIGINT or SIGTERM. `prepare` runs once the workers are up, and /healthz waits for it."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    listener = _listen(port)
    set_up_django()
    from django.conf import settings

    from flawdash.operations.embedded_server import start_server
    from flawdash.operations.first_user import create_first_user
    from flawdash.operations.schema import migrate
    from flawdash.queue.embedded import embedded_workers
    from flawdash.site.health import preparing

    preparing.set()
    migrate()
    with ExitStack() as running:
        if settings.REDIS_URL:
            print("REDIS_URL is set, so jobs wait for `flawdash worker`.", file=sys.stderr)
        else:
            running.enter_context(embedded_workers(settings.EMBEDDED_WORKERS))
        server = start_server(listener)
        credentials = create_first_user()
        try:
            if prepare:
                prepare()
        except BaseException:
            if credentials:  # a generated password is shown only once
                print(credentials, flush=True)
            raise
        try:
            address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
            print(f"FlawDash is ready at {address}\n{credentials or _KNOWN_USERS}\nCtrl-C stops it.", flush=True)
            preparing.clear()
            while server.is_alive():
                server.join(1)
        except KeyboardInterrupt:
            print("Stopping. Unfinished runs carry on at the next start.", file=sys.stderr)
    return OK


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {port}")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}. Try --port") from None
