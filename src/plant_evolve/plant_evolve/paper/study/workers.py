"""Running independent jobs on this machine's cores, or on a Dask cluster."""

import copy
import logging
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import Any

from plant_core.errors import GrowboxError
from plant_core.system.parallel import cores, in_parallel

log = logging.getLogger("growbox")

CONNECT_S = 10
RESTARTS = 5

Jobs = Mapping[Path, Callable[[Any], str]]
"""For each file that is wanted, what makes its text from the data that all jobs share."""
Results = Generator[tuple[Path, str]]


def run_locally(jobs: Jobs, shared: object, workers: int | None) -> Results:
    """Yield the results as they come. Jobs that a dead worker took with it are run again."""
    left, failures = dict(jobs), 0
    while left:
        try:
            work = [partial(_run, *job, shared) for job in left.items()]
            results = in_parallel(work, min(workers or cores(), len(left)), in_order=False)
            for path, text in results:
                del left[path]
                failures = 0
                yield path, text
        except BrokenExecutor as error:
            if (failures := failures + 1) > RESTARTS:
                problem = "the workers keep dying, perhaps for want of memory; try fewer --workers"
                raise GrowboxError(problem) from error
            log.warning("A worker died; its work is being done again")


def run_on_cluster(jobs: Jobs, shared: object, scheduler: str) -> Results:
    """Yield the results as they come. Dask itself gives a dead worker's jobs to another."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise GrowboxError("--scheduler needs Dask: pip install distributed") from error
    try:
        client = Client(scheduler, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = (
            f"no Dask scheduler answers at {scheduler}; check the address, like tcp://host:8786"
        )
        raise GrowboxError(problem) from error
    with client:
        if not client.nthreads():
            log.warning("Waiting for workers; start some with: dask worker %s", scheduler)
        # Unlike scattered data, a task's result is made again if its only holder dies.
        held = client.submit(copy.copy, shared, pure=False)
        futures = [client.submit(_run, *job, held, pure=False) for job in jobs.items()]
        for future in as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except GrowboxError:
                raise
            except Exception as error:
                problem = f"the cluster at {scheduler} failed ({error!r:.200})"
                advice = "check that its workers have this growbox, and run the command again"
                raise GrowboxError(f"{problem}; {advice}") from error
            yield result


def _run(path: Path, job: Callable[[Any], str], shared: object) -> tuple[Path, str]:
    return path, job(shared)
