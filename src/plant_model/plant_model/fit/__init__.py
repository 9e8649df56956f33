"""Fitting a prior to tracks."""
