"""Simulated plants, the closed loop on them, and its Gymnasium environment."""

import gymnasium

gymnasium.register(
    "growbox/Steer-v0",
    entry_point="plant_sim.gym_env:SteerEnv",
    vector_entry_point="plant_sim.gym_vector:make_vector",
)
