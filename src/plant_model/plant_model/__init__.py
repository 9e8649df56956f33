"""The plant's model: its dynamics, estimation and fitting, on NumPy and SciPy alone."""

from plant_model.forecaster import Forecaster

__all__ = ["Forecaster"]
