"""The plant's model: its dynamics, estimation and fitting, on NumPy and SciPy alone."""
