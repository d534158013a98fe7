"""A Jupyter server that hands out the built book, with the scripts that make its cells live.

A page's kernel ends when the page is left or reloaded, within a minute of losing its connection, and with the server.
After a kernel dies, or an edit that has run is undone, the next run starts from the top in a new kernel.
"""

import html
import json
import os
import secrets
import shutil
import signal
import socket
import tempfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from jupyter_server.auth.identity import IdentityProvider
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.services.kernels.kernelmanager import ServerKernelManager
from tornado import web
from tornado.ioloop import PeriodicCallback

from shortcut.book.execution.jobs import Job
from shortcut.book.execution.kernels import Kernels, manager
from shortcut.book.project import Project, Source, tagged
from shortcut.book.site.build import build
from shortcut.book.site.live import extension
from shortcut.book.site.live.thebe import fetch_thebe

HOST = "127.0.0.1"
ORPHAN_MILLISECONDS = 30_000  # longer than a kernel takes to start


class _OwnPagesOnly(IdentityProvider):
    """Jupyter lets any origin in if it has the token. Here a request needs the token and the server's own origin."""

    def get_user(self, handler: Any) -> Any:
        own = f"http://{handler.request.host}"
        return super().get_user(handler) if handler.request.headers.get("Origin", own) == own else None


class _Files(JupyterHandler, web.StaticFileHandler):
    """A folder's files, for those who have the token."""

    get = web.authenticated(web.StaticFileHandler.get)  # type: ignore[assignment]
    head = web.authenticated(web.StaticFileHandler.head)  # type: ignore[assignment]
    write_error = web.RequestHandler.write_error  # a plain page, not Jupyter's

    def get_login_url(self) -> str:
        raise web.HTTPError(403, reason="Open the address that `shortcut serve` printed")


class _Server(ServerApp):
    default_services = ("api", "kernels", "kernelspecs", "sessions")  # type: ignore[assignment]
    _unattended: Any = ()

    async def end_orphans(self) -> None:
        """End the kernels that have had no page twice in a row. A page that crashed could not end its own."""
        earlier = self._unattended
        self._unattended = {kernel["id"] for kernel in self.kernel_manager.list_kernels() if not kernel["connections"]}
        for name in self._unattended.intersection(earlier):
            await self.kernel_manager.shutdown_kernel(name)

    def load_config_file(self, *arguments: Any, **options: Any) -> None:
        """Ignore the user's own Jupyter settings, which could turn the token off, or listen on every address."""

    def init_signal(self) -> None:
        """Stop at once, kernels first, and ask no question."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self.stop(from_signal=True))


def serve(
    project: Project,
    jobs: list[Job],
    only: Source | None,
    archive: Path | None,
    port: int,
    browser: bool,
) -> None:
    """Build the book as `build` does, and serve it on loopback until interrupted.

    Args:
        project: The book.
        jobs: Those of its chapters.
        only: A chapter to serve alone.
        archive: Thebe's archive, if npm is not to fetch it.
        port: Where to listen. 0 means the book's usual port, or else any that is free.
        browser: Whether to open the book in the default browser.
    """
    port = _free_port(port, project)  # now, and not after the build
    thebe = fetch_thebe(archive)
    token = secrets.token_hex(24)
    built = project.work / (f"live-{only.name}" if only else "live") / "html"
    build(project, jobs, built, only, overwrite=True)
    # Only its owner can read this folder, in which the pages and Jupyter's own files hold the token.
    with tempfile.TemporaryDirectory() as private, Kernels(project, 1, preload=True) as kernels:
        book = shutil.copytree(built, Path(private, "book"))
        for job in jobs:
            if not job.source.gathers and only in (None, job.source):
                _add_scripts(book / f"{job.source.page}.html", job, token)
        server = _Server.instance(
            ip=HOST,
            port=port,
            port_retries=0,
            allow_remote_access=False,
            allow_root=True,
            allow_unauthenticated_access=False,
            identity_provider_class=_OwnPagesOnly,
            log_level="CRITICAL",
            open_browser=browser,
            root_dir=str(project.home),
            runtime_dir=private,
            tornado_settings={"headers": {"Cache-Control": "no-store"}},
        )
        server.initialize([f"--IdentityProvider.token={token}"], find_extensions=False)
        starter = manager(kernels, project, os.devnull, f"--ext={extension.__name__}", base=ServerKernelManager)
        # A kernel with a ZMQ context of its own destroys it as it ends, and so closes sockets that the server watches.
        server.kernel_manager.kernel_manager_factory = partial(starter, context=server.kernel_manager.context)
        folders = {r"/thebe/(.*)": thebe, r"/live/(\w+\.(?:js|css))": Path(__file__).parent, r"/((?!api\b).*)": book}
        for route, folder in folders.items():
            options = {"path": str(folder), "default_filename": "index.html"}
            server.web_app.add_handlers(".*", [(route, _Files, options)])
        announcement = (
            f"The live book is at http://{HOST}:{port}/?token={token}\n"
            "Whoever has this address can run code as you. Ctrl-C stops it."
        )
        server.io_loop.add_callback(print, announcement, flush=True)  # once it is listening
        PeriodicCallback(server.end_orphans, ORPHAN_MILLISECONDS).start()
        server.start()


def _add_scripts(page: Path, job: Job, token: str) -> None:
    notebook = job.source.notebook(**job.overrides)
    settings: dict[str, Any] = {"token": token}
    for tag in ("parameters", "design"):
        settings[tag] = [cell.source.strip() for cell in tagged(notebook, tag)]
    scripts = (
        '<link rel="stylesheet" href="/thebe/thebe.css"><link rel="stylesheet" href="/live/live.css">'
        f'<meta name="shortcut-live" content="{html.escape(json.dumps(settings))}">'
        '<script type="module" src="/live/live.js"></script></head>'
    )
    page.write_bytes(page.read_bytes().replace(b"</head>", scripts.encode(), 1))


def _free_port(wanted: int, project: Project) -> int:
    """A browser keeps a page's edits by its port, so each book has a usual one, which follows from its folder."""
    usual = 20_000 + zlib.crc32(bytes(project.home)) % 10_000
    for port in [wanted] if wanted else [usual, 0]:
        with suppress(OSError), socket.create_server((HOST, port)) as trial:
            return trial.getsockname()[1]
    raise ValueError(f"Cannot listen on port {wanted}, which is in use or reserved. Choose another --port.")
