"""Learn two gains by the cross-entropy method, on Gymnasium: python examples/learn_gains.py"""

import gymnasium
import numpy as np

CANDIDATES, PARENTS, GENERATIONS = 8, 3, 4


def returns(envs, gains, seeds):
    """Steer one plant with each row of gains, on the tip's error and on its speed."""
    observations, _ = envs.reset(seed=seeds)
    last_x, totals, going = observations[:, 0], np.zeros(len(gains)), np.ones(len(gains), bool)
    while going.any():
        x, target_x = observations[:, 0], observations[:, 2]
        pulls = gains[:, 0] * (target_x - x) - gains[:, 1] * (x - last_x)
        observations, rewards, terminated, truncated, _ = envs.step(pulls.clip(-1, 1)[:, None])
        totals += going * rewards
        last_x, going = x, going & ~(terminated | truncated)
    return totals


def main():
    envs = gymnasium.make_vec("plant_sim:growbox/Steer-v0", CANDIDATES)
    rng, first = np.random.default_rng(0), np.log([0.1, 1.0])
    centre = first
    for generation in range(GENERATIONS):
        candidates = rng.normal(centre, 1.0, (CANDIDATES, 2))
        totals = returns(envs, np.exp(candidates), [generation] * CANDIDATES)
        centre = candidates[np.argsort(-totals)[:PARENTS]].mean(axis=0)
    unseen = list(range(100, 100 + CANDIDATES))
    for name, gains in (("first", first), ("learned", centre)):
        mean = returns(envs, np.tile(np.exp(gains), (CANDIDATES, 1)), unseen).mean()
        print(f"{name} gains {np.exp(gains).round(2)}: mean return on unseen beans {mean:.1f}")


if __name__ == "__main__":
    main()
