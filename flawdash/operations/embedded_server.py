"""The web server of `flawdash serve`. Waitress takes in a whole body before Django sees the request."""

import socket
import tempfile
import threading
from contextlib import suppress

from waitress import create_server
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error, RequestEntityTooLarge

from flawdash.site import limits, outages
from flawdash.site.middleware import UPLOAD_TOO_LARGE
from flawdash.wsgi import application

_THREADS = 8


def start_server(listener: socket.socket) -> threading.Thread:
    with suppress(OSError):
        tempfile.gettempdir()  # remembered from here on: on a full disk, Python would find no temporary folder
    server = create_server(
        application,
        sockets=[listener],
        threads=_THREADS,
        ident="FlawDash",
        max_request_body_size=limits.UPLOAD_BYTES + 1,  # the first size that it refuses
        clear_untrusted_proxy_headers=False,  # only this machine can connect
    )
    server.channel_class = _Channel
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    return thread


class _NoRoom(Error):  # type: ignore[misc]
    code = 507
    reason = "Insufficient Storage"


class _Spool(OverflowableBuffer):  # type: ignore[misc]
    """Drops the rest of a body once the disk is full, since a browser reads no answer until it has sent it all."""

    full = False

    def append(self, data: bytes) -> None:
        if self.full:
            return
        try:
            super().append(data)
        except OSError as error:
            if not outages.is_full_disk(error):
                raise
            self.full = True
            with suppress(OSError):
                self.close()
            self.buf = None


class _Parser(HTTPRequestParser):  # type: ignore[misc]
    error: Error | None

    def parse_header(self, header: bytes) -> None:
        super().parse_header(header)
        if self.body_rcv is not None:
            self.body_rcv.buf = _Spool(self.adj.inbuf_overflow)

    def received(self, data: bytes) -> int:
        consumed: int = super().received(data)
        if isinstance(self.error, RequestEntityTooLarge):
            self.error.body = UPLOAD_TOO_LARGE
        elif self.completed and self.body_rcv is not None and self.body_rcv.buf.full:
            self.error = _NoRoom(outages.FULL_DISK)
        return consumed


class _Channel(HTTPChannel):  # type: ignore[misc]
    parser_class = _Parser
