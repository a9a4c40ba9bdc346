"""The process that holds the models. It answers each line of stdin, a panel, with a line of topics."""

import os
import sys
import threading
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue

import msgspec

from ayenay.wire.errors import Code, Error, Failure, Problem
from ayenay.wire.summa import Panel
from ayenay_services.consult.summa.local.finding import find_topics
from ayenay_services.consult.summa.local.models import Models
from ayenay_services.consult.summa.local.prepare import cached_folder
from ayenay_services.consult.summa.topics import Topic


def serve(folder: Path | None, idle_s: float) -> None:
    # Whatever a library prints must not be taken for a reply.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_read_until_parent_ends, args=[requests], daemon=True).start()
    models = cache(lambda: Models(folder or cached_folder()))
    while True:
        try:
            request = requests.get(timeout=idle_s)
        except Empty:
            os._exit(0)
        reply: list[Topic] | Failure
        try:
            reply = find_topics(msgspec.json.decode(request, type=Panel), models())
        except Error as error:
            reply = Failure(error.problem)
        except Exception as error:
            reply = Failure(Problem(Code.INTERNAL, f"The local synthesizer failed: {type(error).__name__}: {error}"))
        replies.write(msgspec.json.encode(reply) + b"\n")
        replies.flush()


def _read_until_parent_ends(requests: SimpleQueue[bytes]) -> None:
    """Stdin closes even when the parent dies by SIGKILL."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


if __name__ == "__main__":
    serve(Path(sys.argv[2]) if sys.argv[2:] else None, float(sys.argv[1]))
