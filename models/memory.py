"""Keeping glibc's heap near the size of what is in use. Other C libraries are left as they are."""

import ctypes

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before starting threads, or each keeps a heap of its own full of freed frames."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return freed pages to the system. They cost time to get again, so do it seldom."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
