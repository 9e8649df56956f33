"""Controllers, the target sequence and its scores."""

from plant_controller.controller import Controller
from plant_controller.controllers.predictive import memory_of
from plant_controller.registry import load

__all__ = ["Controller", "load", "memory_of"]
