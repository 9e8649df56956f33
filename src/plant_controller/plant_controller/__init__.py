"""Controllers, the target sequence and its scores."""

from plant_controller.base import Controller
from plant_controller.loading import load
from plant_controller.predictive import memory_of

__all__ = ["Controller", "load", "memory_of"]
