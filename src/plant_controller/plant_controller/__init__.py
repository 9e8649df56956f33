"""Controllers, the target sequence and its scores."""

from plant_controller.base import Controller
from plant_controller.loading import load

__all__ = ["Controller", "load"]
