"""The paper's whole study: many evolutions, and their baselines."""
