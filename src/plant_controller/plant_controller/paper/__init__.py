"""The paper's controllers, as printed: 2D, with two lamps."""
