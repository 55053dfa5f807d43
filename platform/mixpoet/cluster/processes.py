"""Ports and child processes."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress

import psutil

from mixpoet.errors import BadInput

LOOPBACK = "127.0.0.1"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_port(host: str, port: int = 0, field: str = "port") -> int:
    """`port` if nothing listens there; any free one for 0."""
    with listen(host, port, field) as probe:
        return probe.getsockname()[1]


def listen(host: str, port: int, field: str = "port") -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(
            (host, port), family=family, dualstack_ipv6=host == "::" and socket.has_dualstack_ipv6()
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise BadInput(f"cannot listen on {host}:{port}: {reason.lower()}", field) from None


def descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def end(processes: Sequence[psutil.Process], patience: float = 3) -> None:
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                signal(process)
        _, processes = psutil.wait_procs(processes, patience)
