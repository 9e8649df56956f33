"""Rig settings, geometry, tracks, run folders, topic names and messages."""
