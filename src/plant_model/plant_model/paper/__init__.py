"""The paper's tip-motion model, as printed: 2D, with two lamps."""
