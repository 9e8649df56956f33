"""Fitting the model with memory to tracks."""
