"""Calibrating and checking a real box."""
