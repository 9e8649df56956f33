"""How long a decision, a vector of environments, evaluate and plan take.

python benchmarks/control_speed.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
from tables import heading, row

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK, read_task
from plant_model.fit.selection import fit_model
from plant_model.model import save_model
from plant_model.prior import built_in_prior
from plant_sim.plants.bean import Bean
from plant_sim.simulation import Simulation, alternating_track

RIG, CORES = Rig(), sorted(os.sched_getaffinity(0))
AROUND = "x_cm,y_cm,kind,radius_cm\n0,14,target,\n0,4,obstacle,0.6\n"


def decisions_ms(task):
    """With the gate, the scores and the reality-gap check, as in a run."""
    steering, times = Steering(load("adaptive"), task, RIG, prior=built_in_prior()), []
    simulation = Simulation([Bean(1)], RIG, 1)
    while True:
        observation, began = simulation.observe(), time.perf_counter()
        decision = steering.step(observation)
        times.append(1000 * (time.perf_counter() - began))
        if decision.finished:
            return f"{np.mean(times):.1f} ms; 99 in 100 within {np.percentile(times, 99):.1f} ms"
        simulation.apply(decision)


def plant_steps_a_second(count, steps, **options):
    """Plants end and are replaced as it goes."""
    envs = gymnasium.make_vec("plant_sim:growbox/Steer-v0", count, **options)
    observations, _ = envs.reset(seed=0)
    began = time.perf_counter()
    for _ in range(steps):
        observations, *_ = envs.step(np.sign(observations[:, 2:3] - observations[:, :1]))
    return f"{count * steps / (time.perf_counter() - began) / 1e6:.3f} million plant steps a second"


def command_s(folder, words):
    times = []
    for _ in range(3):
        began = time.perf_counter()
        command = [sys.executable, "-m", "plant_bringup", *words.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return f"{np.median(times):.2f} s"


def main():
    heading("What", "Cores", "Time")
    with tempfile.TemporaryDirectory() as name:
        (around := Path(name, "around.csv")).write_text(AROUND)
        tracks = [alternating_track(Bean(seed), RIG, seed, with_stems=True) for seed in range(6)]
        save_model(Path(name, "model.npz"), fit_model(tracks, RIG, validates=False)[0])
        for cores in (2, 1):
            os.sched_setaffinity(0, CORES[:cores])
            for words in (
                "evaluate adaptive",
                "plan model.npz",
                "plan model.npz --targets around.csv",
            ):
                row(f"`growbox {words}`", cores, command_s(name, words))
        row("A decision", 1, decisions_ms(PAPER_TASK))
        row("A decision, with an obstacle", 1, decisions_ms(read_task(around)))
    for count in (64, 1024):
        row(f"`make_vec` of {count} beans", 1, plant_steps_a_second(count, 2000))
    row("Gymnasium's own vector of 64", 1, plant_steps_a_second(64, 100, vectorization_mode="sync"))


if __name__ == "__main__":
    main()
