"""`riskrules studio`: open the loans, and serve the page until the user stops it."""

import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from riskrules.config import load_config
from riskrules.core.errors import InputError, SettingError
from riskrules.core.text import T
from riskrules.core.types import Frame
from riskrules.pipeline.opening import opened
from riskrules.pipeline.progress import Progress
from riskrules.studio.config_file import ConfigFile
from riskrules.studio.server import HOST, studio_app
from riskrules.studio.session import Session
from riskrules.studio.workbench import Workbench


@contextmanager
def opened_session(path: Path, progress: Progress, frame: Frame | None = None) -> Iterator[Session]:
    """A `frame` takes the place of data.path."""
    loaded = load_config(path)
    content = path.read_bytes()
    config = loaded.config
    with loaded.blaming_lines():
        if config.target.kind != "default":
            raise SettingError("target.kind", "the studio needs a good-or-bad outcome. Shape this tree in overrides.")
        if config.engine != "local":
            raise SettingError("engine", "the studio holds the training rows in memory. Use local.")
    progress(T("Reading the data"))
    with opened(loaded, frame) as loans:
        yield Session(Workbench(loans, progress), ConfigFile(path, content, loans))


def listening(port: int) -> socket.socket:
    """With port 0, the system chooses a free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Choose another, or leave --port out."
        ) from None
    # Or each answer would wait 40 ms between its headers and its page.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class StudioServer:
    def __init__(self, session: Session, listener: socket.socket) -> None:
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(32)
        self.address = f"http://{HOST}:{port}/?token={token}"
        self._listener = listener
        # An access log would repeat the token.
        settings = uvicorn.Config(
            studio_app(session, port=port, token=token),
            log_level="error",
            access_log=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
        )
        self._server = uvicorn.Server(settings)

    def serve(self) -> None:
        """Until a signal or `stop`."""
        # uvicorn heeds Ctrl+C and SIGTERM, but not that the terminal is closed. Under nohup, that stays ignored.
        hang_up = getattr(signal, "SIGHUP", None)
        if (
            hang_up
            and signal.getsignal(hang_up) == signal.SIG_DFL
            and threading.current_thread() is threading.main_thread()
        ):
            signal.signal(hang_up, lambda *_: self.stop())
        self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True
