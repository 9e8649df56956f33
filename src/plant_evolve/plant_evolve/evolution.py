"""From a model file to a controller file."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from plant_controller.controller_file import ControllerFile, Origin, write_controller_file
from plant_core.errors import GrowboxError
from plant_core.rig import Rig
from plant_evolve.digests import code_digest, file_digest
from plant_evolve.journal import Generation, Journal, open_journal
from plant_evolve.paper.method import Method
from plant_evolve.search import Search
from plant_model.model import load_model
from plant_model.paper.target_generation import terrain_of
from plant_model.paper.tip_tables import TipTables

log = logging.getLogger("growbox")

Progress = Callable[[int], None]


class Evolution:
    """One search on one model: with memory if the model has it, unless `method` is `paper`."""

    def __init__(
        self,
        model_path: Path,
        *,
        fitness: Literal["f1", "f2"] = "f1",
        generations: int | None = None,
        seed: int = 0,
        method: Literal["memory", "paper"] | None = None,
        rig: Rig | None = None,
    ) -> None:
        self._model_path, self._seed, self._rig = model_path, seed, rig or Rig()
        model = load_model(model_path)
        check_room(model_path, model.tables)
        self._sides = model.tables.sides
        self._search: Search
        if method == "memory" and model.memory is None:
            raise GrowboxError(
                f"{model_path} has no memory; leave out --method, or fit more tracks"
            )
        if method == "paper" or model.memory is None:
            from plant_evolve.paper.network_search import NetworkSearch

            paper = Method(fitness=fitness)
            self.method, self.generations = "paper", generations or paper.generations
            self._search = NetworkSearch(model.tables, self._rig.step_min, paper, seed)
        else:
            from plant_evolve import tuning_search

            self.method, self.generations = "memory", generations or tuning_search.GENERATIONS
            self._search = tuning_search.TuningSearch(
                model, self._rig, fitness, seed, self.generations
            )

    def run(self, out: Path, on_progress: Progress | None = None) -> ControllerFile:
        """Write the winner to `out`. After an interruption, the same call carries on."""
        search, model = self._search, (self._model_path.name, file_digest(self._model_path))
        code = code_digest(type(search).__module__)
        job = repr((model, search.fitness, self._seed, self.generations, self._rig, code))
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
        best=[round(float(generation.fitness.max()), 4) for generation in history],
        mean=[round(float(generation.fitness.mean()), 4) for generation in history],
    )
    return ControllerFile(
        kind=search.kind, step_min=step_min, sides=sides, policy=winner.policy, origin=origin
    )


def check_room(model_path: Path, tables: TipTables) -> None:
    """Refuse, by its name, a model in which no targets fit."""
    try:
        terrain_of(tables)
    except GrowboxError as error:
        raise GrowboxError(f"{model_path}: {error}") from error
