"""Serves the page of a live run, to this machine alone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from threading import Thread
from typing import Any
from urllib.parse import unquote

from mvtrack.errors import InputError, require_within
from mvtrack.live.browser.viewer import Viewer

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost")
FILES = {"/": ("viewer.html", "text/html; charset=utf-8"), "/viewer.js": ("viewer.js", "text/javascript")}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # no other site may show the cameras
    "X-Content-Type-Options": "nosniff",
}


class Handler(BaseHTTPRequestHandler):
    def __init__(self, viewer: Viewer, *arguments: Any) -> None:
        self.viewer = viewer
        with suppress(ConnectionError):  # a browser may leave at any time
            super().__init__(*arguments)

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        # Another site's name can be made to resolve to this address, and its scripts would then be let in.
        if self.headers.get("Host", "").partition(":")[0] not in HOSTS:
            self.send_error(HTTPStatus.FORBIDDEN)
        elif path in FILES:
            self._send((files(__package__) / FILES[path][0]).read_bytes(), FILES[path][1])
        elif path == "/state":
            self._send(self.viewer.describe(), "application/json")
        elif (name := unquote(path.removeprefix("/views/"))) in self.viewer.pictures:
            self._send(self.viewer.draw(name), "image/jpeg")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, *arguments: Any) -> None:
        pass

    def _send(self, content: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in (HEADERS | {"Content-Type": kind, "Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@contextmanager
def serving(viewer: Viewer, port: int) -> Iterator[None]:
    """Port 0 stands for any that is free."""
    require_within("--serve", port, 0, 65_535)
    try:
        server = ThreadingHTTPServer((LOOPBACK, port), partial(Handler, viewer))
    except OSError as error:
        raise InputError(f"--serve {port}: {error.strerror}; choose another port") from None
    with server:
        Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        logging.getLogger(__name__).info(f"watch at http://{LOOPBACK}:{server.server_port}/")
        try:
            yield
        finally:
            server.shutdown()
