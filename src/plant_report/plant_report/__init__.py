"""Plots, the HTML report and the live page."""

from plant_report.pages.report import write_report

__all__ = ["write_report"]
