"""Giving freed memory back to the system."""

import ctypes

# Only glibc has it. It keeps a heap for each thread, as large as that thread's largest message.
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def trim_heap() -> None:
    if _TRIM is not None:
        _TRIM(0)
