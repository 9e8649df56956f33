import json
import subprocess
import sys

import numpy as np
import pytest

from plant_controller import Goal, load
from plant_controller.controllers.adaptive import Adaptive
from plant_controller.controllers.adaptive_law import AdaptiveTuning
from plant_controller.controllers.tuned import shipped
from plant_controller.steering import Steering
from plant_core.errors import GrowboxError
from plant_core.geometry import distance_to_line
from plant_core.observation import Observation
from plant_core.rig import Rig
from plant_core.tasks import Obstacle, Target, Task
from plant_evolve.evolution import Evolution
from plant_evolve.tuning_search import TuningSearch
from plant_sim.evaluation import evaluate, figures_of, steer, unseen_seeds
from plant_sim.plants.bean import Bean
from plant_sim.plants.registry import FAMILIES, plants_named
from plant_sim.simulation import Simulation, closed_loop, episode

RIG = Rig()
ROUND_A_DISC = Task(
    targets=(Target(point_cm=(0, 14)),), obstacles=(Obstacle(centre_cm=(0, 4), radius_cm=0.6),)
)


def figures(family, rig=RIG, task=None, count=64, **more):
    controllers = {name: load(name, rig) for name in ("adaptive", "pid", "rule")} | more
    plants, seeds = plants_named(family, rig), unseen_seeds(5, count)
    return figures_of(
        evaluate(controllers, plants, rig, lambda s: task or plants.task(s), seeds, workers=1)
    )


def holds_cm(results):
    return [each.hold_error_cm.mean for each in results.values()]


@pytest.mark.parametrize("family", FAMILIES)
def test_with_no_fit_it_holds_tighter_than_pid_and_its_own_start_and_reaches_as_many(family):
    results = figures(family, start=Adaptive(RIG, AdaptiveTuning()))
    ours, pid, rule, start = holds_cm(results)
    assert ours < 0.9 * pid < 0.9 * rule
    assert ours < start
    assert results["adaptive"].share_reached.mean > results["pid"].share_reached.mean - 0.02
    assert results["adaptive"].share_reached.mean > 0.93 * results["adaptive"].share_reachable.mean


def test_it_steers_a_rig_with_other_steps_and_lamp_names():
    lamps = [{"name": "west", "x_cm": -35}, {"name": "east", "x_cm": 35, "brightness": 0.6}]
    ours, pid, rule = holds_cm(figures("slow_bean", Rig(step_min=10, lamps=lamps)))
    assert ours < pid < rule


def test_it_steers_along_two_level_axes():
    places = {"left": (-35, 0), "right": (35, 0), "front": (0, 35), "back": (0, -35)}
    lamps = [{"name": name, "x_cm": x, "z_cm": z} for name, (x, z) in places.items()]
    rig = Rig(lamps=lamps, cameras=[{"name": "a"}, {"name": "b"}])
    steering = Steering(load("adaptive", rig), Task.through((1, 6, -1), (-1, 8, 1)), rig)
    list(closed_loop(Simulation([plants_named("slow_bean", rig).make(1)], rig, 1), steering))
    assert steering.scores().reached == 2
    assert steering.scores().hold_error_cm < 0.25


def test_it_follows_a_path_twice_as_closely_as_rule():
    results = figures("slow_bean", task=Task(path_cm=((0, 4), (1.5, 7), (-1, 10))), count=3)
    assert results["adaptive"].path_error_cm.mean < results["rule"].path_error_cm.mean / 2


def test_the_stem_grows_round_an_obstacle_that_rule_runs_into():
    make_plant = plants_named("slow_bean", RIG).make
    ours, rule = (
        [
            steer(load(name), make_plant(seed), ROUND_A_DISC, RIG, seed).scores
            for seed in range(50, 56)
        ]
        for name in ("adaptive", "rule")
    )
    assert all(plant.touched for plant in rule)
    assert sum(plant.reached and not plant.touched for plant in ours) >= 5


def test_the_clearance_that_is_scored_is_the_true_stems():
    bean, steering = Bean(50), Steering(load("adaptive"), ROUND_A_DISC, RIG)
    moments = episode(bean, steering, 50, with_stems=True)
    true = min(distance_to_line((0, 4), bean.outline_cm) for _ in moments) - 0.6
    assert steering.scores().clearance_cm == pytest.approx(true, abs=0.2)


def test_replaying_a_run_with_gaps_gives_its_decisions_again():
    controller, rig = load("adaptive"), Rig(duration_h=25)
    moments = episode(Bean(51), Steering(controller, ROUND_A_DISC, rig), 51, with_stems=True)
    seen = [
        (m.time_min, m.observation.tip_cm if m.time_min % 35 else None, m.stem_cm) for m in moments
    ]

    def replay():
        steering = Steering(controller, ROUND_A_DISC, RIG)
        return [steering.step(Observation.of_tip(*step)) for step in seen[:100] + seen[130:]]

    assert replay() == replay()


def test_missed_frames_and_wild_tips_barely_loosen_its_hold():
    def error(seed, spoiled):
        bean, rng, xs = Bean(seed), np.random.default_rng(seed), []
        steering = Steering(load("adaptive"), Task.through((0.5, 30)), RIG)
        for step in range(500):
            chance, tip = rng.random() if spoiled else 1, bean.tip_cm + rng.normal(0, 0.05, 2)
            tip = None if chance < 0.15 else tuple(tip + 3 * (chance < 0.17))
            bean.grow(steering.step(Observation.of_tip(5 * step, tip)).command, 5)
            xs.append(bean.tip_cm[0])
        return np.sqrt(np.mean((np.array(xs[200:]) - 0.5) ** 2))

    assert np.mean([error(seed, True) / error(seed, False) for seed in range(50, 53)]) < 1.5


def test_it_learns_from_the_light_that_was_served():
    def after_light(lamp):
        controller, goal = load("adaptive"), Goal.of_target((0, 6))
        controller.step(Observation.of_tip(0, (0, 3)), goal)
        for step in range(1, 4):
            shares = controller.step(Observation.of_tip(5 * step, None, lit={lamp: 1.0}), goal)
        return shares.get("right", 0)

    assert after_light("right") < 0.2 < 0.8 < after_light("left")


@pytest.mark.parametrize("name", ["adaptive", "pid"])
def test_shares_are_valid_whatever_it_is_shown(name):
    controller, rng = load(name), np.random.default_rng(0)
    for scale in (0, 0.1, 5, 200):
        controller.reset()
        for tip, target in rng.normal(0, scale, (600, 2, 2)):
            shares = controller.decide(tip, target)
            assert sum(shares.values()) == pytest.approx(1)
            assert min(shares.values()) > 0


def test_evolving_on_a_model_is_repeatable_and_no_worse_on_fresh_beans(beans, tmp_path):
    first, again = (
        Evolution(beans.model_file, generations=3).run(tmp_path / name) for name in "ab"
    )
    assert first == again
    assert first.origin.score >= first.origin.start_score > first.origin.rule_score
    unfitted, *_, evolved = holds_cm(figures("bean", evolved=load(tmp_path / "a")))
    assert evolved < 1.03 * unfitted


def test_a_search_that_goes_astray_returns_the_tuning_that_it_started_from(beans):
    search = TuningSearch("adaptive", beans.model.prior, RIG, "f1", 0, 4)
    for generation in range(4):
        search.advance(-search.score(generation)[0])
    winner = search.winner()
    assert winner.policy["tuning"] == shipped("adaptive").policy["tuning"]
    assert winner.score == winner.start_score


def test_the_built_in_pid_can_be_evolved_anew(tmp_path):
    origin = Evolution("pid", generations=15).run(tmp_path / "pid.json").origin
    assert origin.score > origin.start_score + 0.05
    assert load(tmp_path / "pid.json").decide((0, 3), (5, 6)) == {"right": 1.0}


def test_it_runs_without_compilers_or_scipy():
    code = (
        "import sys; sys.modules.update(numba=None, llvmlite=None, scipy=None, multineat=None);"
        "import plant_controller.run_log;"
        "print(plant_controller.load('adaptive').decide((0, 3), (5, 6)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'right': 1.0}\n"


@pytest.mark.parametrize("kind", ["adaptive", "pid"])
def test_a_file_with_a_missing_number_is_refused(tmp_path, kind):
    stored = shipped(kind).model_dump()
    stored["policy"]["tuning"].popitem()
    (tmp_path / "c.json").write_text(json.dumps(stored))
    with pytest.raises(GrowboxError, match="incomplete"):
        load(tmp_path / "c.json")
