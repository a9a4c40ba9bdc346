"""`ayenay` and `python` as forks of one process that has done the imports, which are most of what a command costs.

Each still has its caller's folder, variables and streams, so pipes, `&` and `kill` work as they do for a reader.
"""

import gc
import marshal
import os
import runpy
import socket
import socketserver
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager, suppress

from ayenay_services.cli import entry
from ayenay_services.cli.main import cli
from tests.manual.pages import ROOT
from tests.support.deployment import clean_environment

_CALLER = """
import marshal, os, socket, sys
with socket.socket(socket.AF_UNIX) as warm:
    warm.connect(sys.argv[1])
    socket.send_fds(warm, [b"."], [0, 1, 2])
    warm.sendall(marshal.dumps((sys.argv[2:], os.getcwd(), dict(os.environ))))
    sys.exit((warm.recv(1) or [1])[0])
"""


@contextmanager
def warm_programs(folder):
    """Fills a folder that is to go first on PATH."""
    address = folder / "socket"
    for name in ("ayenay", "python"):
        (folder / name).write_text(f"#!/bin/sh\nexec '{sys.executable}' -ISc '{_CALLER}' '{address}' {name} \"$@\"\n")
        (folder / name).chmod(0o755)
    words = [sys.executable, "-m", __name__, address]
    with subprocess.Popen(words, cwd=ROOT, env=clean_environment(), stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            yield folder
        finally:
            server.kill()


def _run(program, *words):
    if program == "python":
        sys.argv = list(words)
        runpy.run_path(words[0], run_name="__main__")
    elif words[0] in ("up", "down"):
        # The test's own deployment is the stack, so these are only parsed. tests/local runs them.
        cli.get_command(None, words[0]).make_context(words[0], list(words[1:]))
    else:
        sys.argv = [program, *words]
        entry.main()


class _Call(socketserver.StreamRequestHandler):
    def handle(self):
        for number, stream in enumerate(socket.recv_fds(self.request, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        words, folder, variables = marshal.load(self.rfile)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        threading.Thread(target=self._end_with_the_caller, daemon=True).start()
        code = 0
        try:
            _run(*words)
        except SystemExit as ended:
            code = ended.code or 0
        except Exception:
            traceback.print_exc()
            code = 1
        sys.stdout.flush()
        self.request.sendall(bytes([code]))

    def _end_with_the_caller(self):
        with suppress(OSError):
            self.request.recv(1)
        os._exit(1)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


if __name__ == "__main__":
    import rich.table  # noqa: F401

    import ayenay.client.connecting  # noqa: F401

    for command in cli.list_commands(None):
        cli.get_command(None, command)
    gc.freeze()
    with _Server(sys.argv[1], _Call) as listening:
        print("ready", flush=True)
        listening.serve_forever()
