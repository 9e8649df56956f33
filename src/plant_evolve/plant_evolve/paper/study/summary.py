"""A finished study's summary.json, which the study writes and its report reads."""

from pydantic import BaseModel

from plant_controller.paper.network import Network
from plant_core.geometry import Point


class MeanScores(BaseModel):
    f1: float
    f2: float


class Trajectory(BaseModel):
    tips_cm: list[Point]
    right_lit: list[bool]
    """For each step between two tips."""
    targets_cm: list[Point]
    reached: list[bool]
    scores: MeanScores


class Variant(BaseModel):
    """All runs with one choice of settings."""

    name: str
    fitness: str
    highest: float
    """The highest fitness in any generation, which is the figure that the paper gives."""
    converged: int
    """The generation from which the runs' median is near its final level."""
    fresh_median: float
    """The median over runs of the winner's fitness on fresh episodes."""
    rule_median: float
    steps: int
    winner_file: str
    winner_scores: MeanScores
    """On the baselines' courses."""
    winner: Network
    curves: list[list[float]]
    """Each run's best fitness in every generation."""
    worst: Trajectory
    typical: Trajectory


class Spread(BaseModel):
    """The fitness of many random networks."""

    count: int
    mean: float
    deviation: float
    highest: float
    over_half: int


class Baselines(BaseModel):
    """Mean scores of single episodes, all on the same courses of targets."""

    courses: int
    rule: MeanScores
    rule_on_grid: MeanScores
    """Worked out as `best` is, to show how far the grid departs from the simulation."""
    best: MeanScores


class Summary(BaseModel):
    version: int = 1
    model: str
    coverage: str
    seed: int
    runs: int
    variants: list[Variant]
    random: dict[str, Spread]
    """By fitness function; empty if no random networks were asked for."""
    baselines: Baselines

    def figures(self) -> dict[str, object]:
        bulky = {"winner", "curves", "worst", "typical"}
        return self.model_dump(exclude={"variants": {"__all__": bulky}})
