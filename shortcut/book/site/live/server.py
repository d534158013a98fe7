"""A Jupyter server that hands out the built book, with the scripts that make its cells live."""

import contextlib
import html
import json
import os
import secrets
import signal
import socket
import tempfile
import webbrowser
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_server.auth.identity import IdentityProvider
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from tornado import web
from tornado.ioloop import PeriodicCallback
from traitlets.config import Config

from shortcut.book.project import Project, Source
from shortcut.book.site import batch
from shortcut.book.site.build import build
from shortcut.book.site.execute import KERNEL_ENVIRONMENT, kernel_command
from shortcut.book.site.live import extension
from shortcut.writing import write_atomically

HOST = "127.0.0.1"
ORPHAN_SECONDS = 30  # longer than a kernel takes to start
SCRIPTS = """<link rel="stylesheet" href="/thebe/thebe.css"><link rel="stylesheet" href="/live/live.css">
<meta name="shortcut-live" content="{settings}"><script type="module" src="/live/live.js"></script></head>"""


class _OwnPagesOnly(IdentityProvider):
    """Jupyter lets any origin in if it has the token. Here it needs both."""

    def get_user(self, handler: web.RequestHandler) -> Any:
        own = f"http://{handler.request.host}"
        return super().get_user(handler) if handler.request.headers.get("Origin", own) == own else None


class _Files(JupyterHandler, web.StaticFileHandler):
    """A folder's files, for those who have the token. A chapter gets `SCRIPTS`, with its own settings."""

    def initialize(self, path: str, chapters: Mapping[str, str] | None = None) -> None:  # type: ignore[override]
        web.StaticFileHandler.initialize(self, path, default_filename="index.html")
        self.chapters = chapters or {}

    @web.authenticated
    async def get(self, path: str, include_body: bool = True) -> None:  # type: ignore[override]
        if path not in self.chapters:
            return await web.StaticFileHandler.get(self, path, include_body)
        page = Path(self.root, path).read_text("utf-8")
        self.set_header("Cache-Control", "no-store")
        self.write(page.replace("</head>", SCRIPTS.format(settings=html.escape(self.chapters[path])), 1))

    @web.authenticated
    async def head(self, path: str) -> None:  # type: ignore[override]
        await self.get(path, include_body=False)  # type: ignore[misc]

    def compute_etag(self) -> None:
        return None  # Tornado's needs the file that its own `get` would have opened

    def get_login_url(self) -> str:
        raise web.HTTPError(403, reason="Open the address that `shortcut serve` printed")

    def write_error(self, status_code: int, **details: Any) -> None:
        web.RequestHandler.write_error(self, status_code, **details)


class _Server(ServerApp):
    default_services = ("api", "kernels", "kernelspecs", "sessions")  # type: ignore[assignment]

    _unattended: frozenset[str] = frozenset()

    async def end_orphans(self) -> None:
        """End the kernels that have no page twice in a row. One that crashed could not end its own."""
        earlier, kernels = self._unattended, self.kernel_manager.list_kernels()
        self._unattended = frozenset(kernel["id"] for kernel in kernels if not kernel["connections"])
        for name in earlier & self._unattended:
            await self.kernel_manager.shutdown_kernel(name)

    def load_config_file(self, *arguments: Any, **options: Any) -> None:
        """The user's own Jupyter settings could turn the token off, or listen on every address."""

    def init_signal(self) -> None:
        """Stop at once, kernels first, and ask no question."""
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self.stop(from_signal=True))


def serve(
    project: Project, overrides: Mapping[str, Any], thebe: Path, port: int, browser: bool, only: Source | None = None
) -> None:
    """Build the book, and serve it on loopback until interrupted. Port 0 is the last one, or any that is free."""
    port = _free_port(port, project.work / "live-port")  # now, and not after the build
    token, chapters = secrets.token_hex(24), {}
    for source, own in batch.assign(project, [only] if only else project.chapters(), overrides):
        if not source.gathers:
            cells = source.notebook_with(own).cells
            tagged = {tag: cell.source.strip() for cell in cells for tag in cell.metadata.get("tags", [])}
            settings = {"token": token, "parameters": tagged.get("parameters"), "design": tagged.get("design")}
            chapters[f"notebooks/{source.name}.html"] = json.dumps(settings)
    book = build(project, overrides, project.work / (f"live-{only.name}" if only else "live"), only).parent
    with tempfile.TemporaryDirectory(prefix="shortcut-") as private:
        server = _Server.instance(config=_config(project, port, token), runtime_dir=private)
        server.initialize([], find_extensions=False)
        routes = [
            (r"/thebe/(.*)", _Files, {"path": str(thebe)}),
            (r"/live/(\w+\.(?:js|css))", _Files, {"path": str(Path(__file__).parent)}),
            (r"/((?!api\b).*)", _Files, {"path": str(book), "chapters": chapters}),
        ]
        server.web_app.add_handlers(".*", routes)
        address = f"http://{HOST}:{port}/?token={token}"

        def announce() -> None:
            print(
                f"The live book is at {address}\nWhoever has this address can run code as you. Ctrl-C stops it.",
                flush=True,
            )
            if browser:  # through a private file, as other users can read a command line
                Path(private, "open.html").write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
                server.io_loop.run_in_executor(None, webbrowser.open, Path(private, "open.html").as_uri())

        server.io_loop.add_callback(announce)
        PeriodicCallback(server.end_orphans, 1000 * ORPHAN_SECONDS).start()
        server.start()


def _free_port(wanted: int, memory: Path) -> int:
    """A browser keeps a page's edits by its port, so the last one is used again if it can be."""

    def tried(port: int) -> int:
        with socket.create_server((HOST, port)) as trial:
            return int(trial.getsockname()[1])

    if not wanted:
        with contextlib.suppress(OSError, ValueError, OverflowError):
            return tried(int(memory.read_bytes()))
    try:
        port = tried(wanted)
    except OSError as error:
        raise ValueError(f"Cannot listen on port {wanted}: {os.strerror(error.errno or 0)}") from None
    write_atomically(memory, str(port).encode())
    return port


def _config(project: Project, port: int, token: str) -> Config:
    class ThisPython(KernelSpecManager):
        def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
            command = [*kernel_command(project), f"--ext={extension.__name__}"]
            return KernelSpec(argv=command, language="python", env=KERNEL_ENVIRONMENT)

    listening = {"ip": HOST, "port": port, "port_retries": 0, "allow_remote_access": False, "allow_root": True}
    guarded = {"identity_provider_class": _OwnPagesOnly, "allow_unauthenticated_access": False}
    quiet = {"open_browser": False, "log_level": "CRITICAL"}
    kernels = {"root_dir": str(project.home), "kernel_spec_manager_class": ThisPython}
    return Config(ServerApp=listening | guarded | quiet | kernels, IdentityProvider={"token": token})
