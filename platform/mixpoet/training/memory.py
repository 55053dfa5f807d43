"""Keep one training step's memory for the next."""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_MAX = -1, -2, -4
"""As in glibc's malloc.h."""
_THREAD_HEAP = 64 * 2**20
"""Ray Train runs the loop on a thread, whose empty heaps are unmapped unless the pad is as large as one."""


def keep_freed_memory() -> None:
    """For the whole process. glibc would hand a step's activations back, and the next would fault them in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, -1)
        mallopt(_TOP_PAD, _THREAD_HEAP)
