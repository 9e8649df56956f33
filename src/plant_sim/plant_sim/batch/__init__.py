"""The closed loop, compiled for many plants at once."""
