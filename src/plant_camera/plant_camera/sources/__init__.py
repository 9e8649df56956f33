"""The kinds of camera."""
