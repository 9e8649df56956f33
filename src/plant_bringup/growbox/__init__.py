"""growbox for notebooks: track, fit, evolve, evaluate and load a run, with plain arrays."""

from growbox.api import evaluate, evolve, fit, load_run, track
from plant_controller import Controller
from plant_core.errors import GrowboxError

__all__ = ["Controller", "GrowboxError", "evaluate", "evolve", "fit", "load_run", "track"]
