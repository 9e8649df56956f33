"""From a model file to a controller file."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from plant_controller.controller_file import ControllerFile, Origin, write_controller_file
from plant_controller.controllers.adaptive import ADAPTIVE
from plant_controller.controllers.pid import PID
from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_evolve.digests import code_digest, file_digest
from plant_evolve.journal import Generation, Journal, open_journal
from plant_evolve.paper.method import Method
from plant_evolve.search import Search
from plant_model.model import Model, load_model
from plant_model.model_file import read_tables
from plant_model.paper.target_generation import terrain_of
from plant_model.paper.tip_tables import TipTables
from plant_model.prior import Prior
from plant_model.targets import generated_task

log = logging.getLogger("growbox")

TUNABLE = ADAPTIVE, PID

Progress = Callable[[int], None]


class Evolution:
    """One search: for a model, or for what `adaptive` or `pid` ships with.

    On a model it tunes `adaptive`, unless the model has no prior or `method` is `paper`.
    """

    def __init__(
        self,
        source: Path | str,
        *,
        fitness: Literal["f1", "f2"] = "f1",
        generations: int | None = None,
        seed: int = 0,
        method: Literal["memory", "paper"] | None = None,
        rig: Rig | None = None,
    ) -> None:
        """`source` is a model's path, or as text the name of a built-in controller."""
        self._seed, self._rig = seed, rig or Rig()
        self._search: Search
        if source in TUNABLE:
            if method == "paper":
                raise GrowboxError(
                    f"The paper's method needs a model; give one in place of {source}"
                )
            self._model, self._sides = ("the virtual families", ""), self._rig.sides
            self._tune(str(source), None, fitness, generations)
            return
        model = load_model(path := Path(source))
        self._model, self._sides = (path.name, file_digest(path)), model.sides
        if method == "memory" and model.prior is None:
            raise GrowboxError(f"{path} has no memory; leave out --method, or fit it without")
        if method == "paper" or model.prior is None:
            from plant_evolve.paper.network_search import NetworkSearch

            check_room(path, tables := read_tables(path))
            paper = Method(fitness=fitness)
            self.method, self.generations = "paper", generations or paper.generations
            self._search = NetworkSearch(tables, self._rig.step_min, paper, seed)
        else:
            with _named(path):
                generated_task(Model(None, model.prior), 0, self._rig.duration_h)
            self._tune(ADAPTIVE, model.prior, fitness, generations)

    def _tune(self, kind: str, prior: Prior | None, fitness: str, generations: int | None) -> None:
        from plant_evolve.tuning_search import BUILT_IN_GENERATIONS, MODEL_GENERATIONS, TuningSearch

        self.method = "memory"
        self.generations = generations or (MODEL_GENERATIONS if prior else BUILT_IN_GENERATIONS)
        self._search = TuningSearch(kind, prior, self._rig, fitness, self._seed, self.generations)

    def run(self, out: Path, on_progress: Progress | None = None) -> ControllerFile:
        """Write the winner to `out`. After an interruption, the same call carries on."""
        search, model = self._search, self._model
        code = code_digest(type(search).__module__)
        job = repr(
            (model, search.kind, search.fitness, self._seed, self.generations, self._rig, code)
        )
        name = f".{out.name}.{hashlib.sha256(job.encode()).hexdigest()[:12]}.resume"
        with open_journal(out.with_name(name)) as journal:
            if journal.earlier:
                log.warning("Resuming after generation %d", len(journal.earlier))
            history = run_generations(search, self.generations, journal, on_progress)
            file = select_winner(
                search, history, model, self.method, self._seed, self._rig.step_min, self._sides
            )
            write_controller_file(out, file)
        return file


def run_generations(
    search: Search,
    generations: int,
    journal: Journal | None = None,
    on_progress: Progress | None = None,
) -> list[Generation]:
    history = [*journal.earlier[:generations]] if journal else []
    for number in range(generations):
        if number == len(history):
            history.append(Generation(*search.score(number)))
            if journal:
                journal.add(number, history[number])
        search.advance(history[number].fitness)
        if on_progress:
            on_progress(number + 1)
    return history


def select_winner(
    search: Search,
    history: list[Generation],
    model: tuple[str, str],
    method: str,
    seed: int,
    step_min: float,
    sides: tuple[str, str],
) -> ControllerFile:
    """Choose a finished search's winner. `model` is its file's name and digest."""
    winner = search.winner()
    origin = Origin(
        model=model[0],
        model_sha256=model[1],
        method=method,
        fitness=search.fitness,
        seed=seed,
        generations=len(history),
        steps=winner.steps + sum(generation.steps for generation in history),
        score=winner.score,
        rule_score=winner.rule_score,
        start_score=winner.start_score,
        best=[round(float(generation.fitness.max()), 4) for generation in history],
        mean=[round(float(generation.fitness.mean()), 4) for generation in history],
    )
    return ControllerFile(
        kind=search.kind, step_min=step_min, sides=sides, policy=winner.policy, origin=origin
    )


def check_room(model_path: Path, tables: TipTables) -> None:
    """Refuse, by its name, a model in which no targets fit."""
    with _named(model_path):
        terrain_of(tables)


@contextmanager
def _named(model_path: Path) -> Iterator[None]:
    try:
        yield
    except GrowboxError as error:
        raise GrowboxError(f"{model_path}: {error}") from error
