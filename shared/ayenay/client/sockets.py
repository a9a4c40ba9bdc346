"""Has the kernel end a connection whose other end has gone silent."""

import socket
from typing import Any

_SILENCE_MS = 3000
# Not every system has each. Where one is missing, the protocol's own, longer time-outs are left.
_TCP_OPTIONS = {"TCP_KEEPIDLE": 1, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": _SILENCE_MS}


def drop_when_silent(connection: Any) -> None:
    """TCP would try a lost host for a quarter of an hour, and ever more rarely, so a mended link would stay idle too.

    The other end's kernel answers for it, so a server that is only slow is not dropped.
    """
    if connection is None or connection.family not in (socket.AF_INET, socket.AF_INET6):
        return
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _TCP_OPTIONS.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
