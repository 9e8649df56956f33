"""Independent jobs on this machine's cores."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from plant_core.system.signals import ctrl_c_ignored

Result = TypeVar("Result")


def cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def in_parallel(
    jobs: Iterable[Callable[[], Result]], workers: int, *, in_order: bool = True
) -> Iterator[Result]:
    """Yield the jobs' results. A single worker is this process, and others end with it."""
    if workers == 1:
        return (job() for job in jobs)
    from joblib import Parallel, delayed, parallel_config

    # On Windows a worker's parent may be a launcher, and stays its parent for good.
    watch = partial(_end_with_parent, os.getpid()) if os.name == "posix" else None
    returned = "generator" if in_order else "generator_unordered"
    with parallel_config("loky", inner_max_num_threads=1, initializer=watch):
        pool = Parallel(workers, batch_size=1, max_nbytes=None, return_as=returned)
    with ctrl_c_ignored():
        results: Iterator[Result] = pool(delayed(job)() for job in jobs)
    return results


def _end_with_parent(parent: int) -> None:
    """A killed parent cannot stop its workers, so each keeps watch."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
