"""Starting the kernels in which chapters run. `kernel` is their program, and `forkserver` their parent."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from subprocess import PIPE, Popen
from typing import Any

import joblib
import psutil
from jupyter_client import AsyncKernelManager, LocalProvisioner
from jupyter_client.kernelspec import KernelSpec

from shortcut.book.project import Project

INLINE = "module://matplotlib_inline.backend_inline"  # the caller's Agg would drop figures
# What most chapters import. On macOS a process that has loaded these cannot safely fork.
COMMON = "ipykernel.kernelapp jupytext shortcut.book.author shortcut.theory sklearn.linear_model torch"
PRELOADED = COMMON.split() if sys.platform == "linux" else []


class Kernels(Popen):
    """A running `forkserver`. Leaving its `with` block kills the kernels that are left.

    Args:
        project: the book.
        count: how many will run at once. They share the cores, unless the user has set OMP_NUM_THREADS.
        preload: whether to import the common packages now, while the caller checks the chapters. That pays if there
            will be more than a few kernels.
    """

    def __init__(self, project: Project, count: int, preload: bool) -> None:
        super().__init__(
            [sys.executable, "-P", "-m", f"{__package__}.forkserver", *PRELOADED * preload],
            stdin=PIPE,
            stdout=PIPE,
            text=True,
            cwd=project.home,  # where matplotlib looks for its settings
            env={"OMP_NUM_THREADS": str(joblib.cpu_count() // count), **os.environ, "MPLBACKEND": INLINE},
            start_new_session=True,  # so that it gets no Ctrl-C, and its whole group can be killed
        )
        self.lock = threading.Lock()

    def __exit__(self, *error: Any) -> None:
        with suppress(OSError):  # it has ended already
            os.killpg(self.pid, signal.SIGKILL)  # it may still be importing, for kernels that were never needed
        super().__exit__(*error)


class _Forked(LocalProvisioner):
    """How Jupyter starts and watches a kernel that is not its own child."""

    parent: Any
    process: Any

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        server = self.parent.server
        request = [str(self.parent.folder), options["env"], cmd]
        with server.lock:
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = server.stdout.readline()
        if not answer:
            raise RuntimeError("The process that starts kernels has ended")
        self.process = psutil.Process(int(answer))
        return self.connection_info

    async def send_signal(self, signum: int) -> None:
        with suppress(psutil.NoSuchProcess):
            self.process.send_signal(signum)

    async def poll(self) -> int | None:
        is_alive = self.process and self.process.is_running() and self.parent.server.poll() is None
        return None if is_alive else 0

    async def wait(self) -> None:
        self.process = None


def manager(kernels: Kernels, project: Project, log: str, *options: str, base: Any = AsyncKernelManager) -> type:
    """The class with which papermill, or a Jupyter server with its own `base`, starts a chapter's kernel.

    It uses this Python, since the kernel named python3 may belong to another environment.
    """
    program = [f"{__package__}.kernel", str(project.root), log, "-f", "{connection_file}"]
    settings = ["--HistoryManager.enabled=False", f"--IPKernelApp.parent_handle={kernels.pid}"]

    class Manager(base):
        server = kernels
        folder = project.home
        kernel_spec = KernelSpec(argv=[*program, *settings, *options], env={"MPLBACKEND": INLINE})

        def __init__(self, **traits: Any) -> None:
            super().__init__(**traits)
            self.provisioner = _Forked(kernel_spec=self.kernel_spec, parent=self)

    return Manager
