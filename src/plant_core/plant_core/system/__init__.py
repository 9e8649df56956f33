"""Clocks, locks, signals and processes."""
