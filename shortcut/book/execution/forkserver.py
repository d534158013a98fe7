"""The program from which chapters' kernels are forked, so that they do not each import torch and the rest.

Its arguments are the modules to import first. Each line of its input asks for a process, and is answered with that
process's id. When the input ends, as it does however the command dies, the processes that are left are killed. It
trains nothing and imports no user's code, so each kernel starts from the same clean state.
"""

import gc
import json
import os
import runpy
import signal
import sys
import warnings
from contextlib import suppress
from importlib import import_module

from shortcut.book import speed_up_imports


def _serve() -> None:
    """Answer requests until they end. Each new process returns from here too, with its own `sys.argv`."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a process that ends leaves no zombie
    for module in sys.argv[1:]:
        with suppress(Exception):  # a chapter that needs it will fail, and say why
            import_module(module)
    gc.freeze()  # no kernel need scan these objects, or free them as it ends
    for line in sys.stdin:
        with warnings.catch_warnings(action="ignore"):  # of the idle threads of BLAS, which restarts them
            process = os.fork()
        if not process:
            folder, environment, sys.argv = json.loads(line)
            os.chdir(folder)
            os.environ.update(environment)
            return
        print(process, flush=True)


if __name__ == "__main__":
    speed_up_imports()
    server = os.getpid()
    try:
        _serve()
    finally:
        if os.getpid() == server:
            os.killpg(server, signal.SIGKILL)  # itself, the kernels and any workers of theirs
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    runpy.run_module(sys.argv[0], run_name="__main__")
