import json
import subprocess
import sys

import numpy as np
import pytest

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.errors import GrowboxError
from plant_core.geometry import distance_to_line
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_core.tasks import PAPER_TASK, Obstacle, Target, Task
from plant_evolve.evolution import Evolution
from plant_sim.evaluation import steer
from plant_sim.plants.bean import Bean
from plant_sim.simulation import episode

RIG = Rig()
SEEDS = range(50, 58)
ROUND_A_DISC = Task(
    targets=(Target(point_cm=(0, 14)),), obstacles=(Obstacle(centre_cm=(0, 4), radius_cm=0.6),)
)


def both(trained, task, rig=RIG):
    controllers = (load(name, rig) for name in (trained.controller_file, "rule"))
    return [
        [steer(c, trained.family(s, rig), task, rig, s).scores for s in SEEDS] for c in controllers
    ]


def mean(scores, name):
    return np.mean([getattr(plant, name) for plant in scores])


def test_it_holds_four_times_as_tightly_as_rule_and_reaches_as_many(plants):
    ours, rule = both(plants, PAPER_TASK)
    assert mean(ours, "hold_error_cm") < mean(rule, "hold_error_cm") / 4
    assert mean(ours, "reached") >= mean(rule, "reached")


def test_the_same_file_steers_a_rig_with_other_steps_and_lamp_names(beans):
    lamps = [{"name": "west", "x_cm": -35}, {"name": "east", "x_cm": 35}]
    ours, rule = both(beans, PAPER_TASK, Rig(step_min=10, lamps=lamps))
    assert mean(ours, "hold_error_cm") < mean(rule, "hold_error_cm") / 2


def test_it_follows_a_path_twice_as_closely_as_rule(beans):
    ours, rule = both(beans, Task(path_cm=((0, 4), (2, 7), (-2, 11), (0, 13))))
    assert mean(ours, "path_error_cm") < mean(rule, "path_error_cm") / 2


def test_the_stem_grows_round_an_obstacle_that_rule_runs_into(beans):
    ours, rule = both(beans, ROUND_A_DISC)
    assert mean(rule, "touched") == 1
    assert sum(plant.reached and not plant.touched for plant in ours) >= len(SEEDS) - 1


def test_the_clearance_that_is_scored_is_the_true_stems(beans):
    bean, steering = Bean(50, RIG), Steering(load(beans.controller_file), ROUND_A_DISC, RIG)
    moments = episode(bean, steering, 50, with_stems=True)
    true = min(distance_to_line((0, 4), bean.outline_cm) for _ in moments) - 0.6
    assert steering.scores().clearance_cm == pytest.approx(true, abs=0.2)


def test_replaying_a_run_with_gaps_gives_its_decisions_again(beans):
    controller, model = load(beans.controller_file), beans.model.memory
    moments = episode(Bean(51, RIG), Steering(controller, ROUND_A_DISC, RIG), 51, with_stems=True)
    seen = [(m.time_min, m.tip_cm if m.time_min % 35 else None, m.stem_cm) for m in moments]

    def replay():
        steering = Steering(controller, ROUND_A_DISC, RIG, model=model)
        return [steering.step(Observation.of_tip(*step)) for step in seen[:100] + seen[130:300]]

    assert replay() == replay()


def test_missed_frames_and_wild_tips_barely_loosen_its_hold(beans):
    def error(seed, spoiled):
        bean, rng, xs = Bean(seed, RIG), np.random.default_rng(seed), []
        steering = Steering(load(beans.controller_file), Task.through((1, 30)), RIG)
        for step in range(600):
            chance, tip = rng.random() if spoiled else 1, bean.tip_cm + rng.normal(0, 0.05, 2)
            tip = None if chance < 0.15 else tuple(tip + 3 * (chance < 0.17))
            bean.grow(steering.step(Observation.of_tip(5 * step, tip)).command, 5)
            xs.append(bean.tip_cm[0])
        return np.sqrt(np.mean((np.array(xs[200:]) - 1) ** 2))

    assert np.mean([error(seed, True) / error(seed, False) for seed in SEEDS[:4]]) < 1.5


def test_shares_are_valid_whatever_it_is_shown(beans):
    controller, rng = load(beans.controller_file), np.random.default_rng(0)
    for scale in (0, 0.1, 5, 200):
        controller.reset()
        for tip, target in rng.normal(0, scale, (1500, 2, 2)):
            shares = controller.decide(tip, target)
            assert sum(shares.values()) == pytest.approx(1)
            assert min(shares.values()) > 0


def test_a_seed_gives_the_same_controller(beans, tmp_path):
    Evolution(beans.model_file, generations=20).run(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == beans.controller_file.read_bytes()


def test_the_file_runs_without_compilers_or_scipy(beans):
    code = (
        "import sys; sys.modules.update(numba=None, llvmlite=None, scipy=None, multineat=None);"
        "import plant_controller.steering;"
        "print(plant_controller.load(sys.argv[1]).decide((0, 3), (5, 6)))"
    )
    out = subprocess.check_output([sys.executable, "-c", code, beans.controller_file], text=True)
    assert out.strip() == "{'right': 1.0}"


@pytest.mark.parametrize("part", ["trust", "style"])
def test_a_file_with_a_missing_number_is_refused(beans, tmp_path, part):
    stored = json.loads(beans.controller_file.read_text())
    stored["policy"][part].popitem()
    (tmp_path / "c.json").write_text(json.dumps(stored))
    with pytest.raises(GrowboxError, match="incomplete"):
        load(tmp_path / "c.json")
