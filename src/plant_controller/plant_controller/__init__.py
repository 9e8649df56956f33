"""Controllers, the target sequence and its scores."""

from plant_controller.controller import Controller
from plant_controller.registry import load
from plant_controller.task.goal import Goal
from plant_core.observation import Observation

__all__ = ["Controller", "Goal", "Observation", "load"]
