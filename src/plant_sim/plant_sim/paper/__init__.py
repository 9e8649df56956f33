"""The paper's simulated tip."""
