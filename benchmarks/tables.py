"""Markdown tables and parallel jobs, for the benchmarks of control."""

from joblib import Parallel, delayed


def each(function, jobs):
    return Parallel(n_jobs=-1)(delayed(function)(*job) for job in jobs)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
