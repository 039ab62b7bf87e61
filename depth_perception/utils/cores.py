"""How much of the machine to use."""

import os

# Networks this small gain nothing from more.
_MOST_THREADS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def useful_threads(spare_cores: int = 0) -> int:
    return min(max(usable_cores() - spare_cores, 1), _MOST_THREADS)
