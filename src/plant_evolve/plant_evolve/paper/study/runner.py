"""The paper's study in a folder: each finished piece is a file, so a study resumes by itself."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from plant_controller.controller_file import ControllerFile
from plant_core.errors import GrowboxError
from plant_core.io.files import write_whole
from plant_evolve.digests import file_digest
from plant_evolve.evolution import Progress, check_room
from plant_evolve.paper.arena import Networks
from plant_evolve.paper.neat import multineat
from plant_evolve.paper.network_search import RULE
from plant_evolve.paper.study import figures, jobs
from plant_evolve.paper.study.jobs import RANDOM_PER_JOB, CourseResult, Plan, RandomResult
from plant_evolve.paper.study.summary import Summary
from plant_evolve.paper.study.sweeps import Design
from plant_evolve.paper.study.workers import run_locally, run_on_cluster
from plant_model.model_file import read_tables
from plant_model.paper.tip_fit import coverage_text

Saved = TypeVar("Saved", bound=BaseModel)


class Study:
    def __init__(
        self, model_path: Path, folder: Path, design: Design, seed: int = 0, step_min: float = 5.0
    ) -> None:
        self._tables = read_tables(model_path)
        check_room(model_path, self._tables)
        self._model_name, self._folder = model_path.name, folder
        plan = Plan(
            model_sha256=file_digest(model_path), step_min=step_min, seed=seed, design=design
        )
        self._plan = plan

        def files(place: str, count: int) -> list[Path]:
            return [folder / place / f"{number:03}.json" for number in range(count)]

        self._runs = {name: files(f"runs/{name}", design.runs) for name in design.variants}
        self._random = files("random", math.ceil(design.random_networks / RANDOM_PER_JOB))
        self._courses = files("baselines", design.baseline_courses)
        self.jobs: dict[Path, Callable[..., str]] = {}
        for number, path in enumerate(self._courses):
            self.jobs[path] = partial(jobs.solve_course, plan, number)
        for name, method in design.variants.items():
            for number, path in enumerate(self._runs[name]):
                self.jobs[path] = partial(jobs.evolve_once, plan, model_path.name, method, number)
        for number, path in enumerate(self._random):
            self.jobs[path] = partial(jobs.try_random_networks, plan, number)

    def run(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        on_progress: Progress | None = None,
    ) -> Summary:
        """Do the jobs that are left, on all cores or a Dask cluster, and write summary.json."""
        self._claim_folder()
        left = {path: job for path, job in self.jobs.items() if not path.exists()}
        if scheduler:
            results = run_on_cluster(left, self._tables, scheduler)
        else:
            self._warm_up()
            results = run_locally(left, self._tables, workers)
        with closing(results):
            for done, (path, text) in enumerate(results, len(self.jobs) - len(left) + 1):
                write_whole(path, text)
                if on_progress:
                    on_progress(done)
        summary = self._summary()
        write_whole(self._folder / "summary.json", summary.model_dump_json())
        return summary

    def _claim_folder(self) -> None:
        folder, plan_file = self._folder, self._folder / "study.json"
        if plan_file.exists():
            if _read(plan_file, Plan) != self._plan:
                problem = f"{folder} holds a study of another model, seed or settings"
                raise GrowboxError(f"{problem}; repeat that command, or give another --out")
        elif folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
            raise GrowboxError(f"{folder} holds something else; give --out a new folder")
        else:
            write_whole(plan_file, self._plan.model_dump_json(indent=1))

    def _warm_up(self) -> None:
        """Compile here, once, what the workers will then find in the cache."""
        multineat()
        arena = self._plan.arena(self._tables)
        arena.run(Networks.of([RULE]), self._plan.baseline_episodes(arena))

    def _summary(self) -> Summary:
        plan, tables = self._plan, self._tables
        variants = []
        for name, paths in self._runs.items():
            runs = {p.relative_to(self._folder).as_posix(): _read(p, ControllerFile) for p in paths}
            variants.append(figures.variant_figures(plan, tables, name, runs))
        random = [_read(path, RandomResult).spreads for path in self._random]
        courses = [_read(path, CourseResult) for path in self._courses]
        return Summary(
            model=self._model_name,
            coverage=coverage_text(tables),
            seed=plan.seed,
            runs=plan.design.runs,
            variants=variants,
            random={
                fitness: figures.pooled([part[fitness] for part in random])
                for fitness in (random[0] if random else ())
            },
            baselines=figures.baseline_figures(plan, tables, courses),
        )


def _read(path: Path, model: type[Saved]) -> Saved:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problem = f"{path} is damaged or from another growbox; delete it and run the command again"
        raise GrowboxError(problem) from error
