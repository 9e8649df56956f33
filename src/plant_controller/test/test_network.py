import json

import numpy as np
import pytest

from plant_controller import load
from plant_controller.paper.network import sigmoid
from plant_core.errors import GrowboxError
from plant_core.rig import Lamp, Rig

ORIGIN = {"model": "m.npz", "model_sha256": "", "method": "paper", "fitness": "f1", "seed": 0}
ORIGIN |= {"generations": 1, "steps": 1, "score": 0, "rule_score": 0, "best": [0], "mean": [0]}


def stored(links=((0, 5, -1), (2, 5, 1)), **changes):
    policy = {"scaling": {"middle_y_cm": 9, "per_cm": 0.125}, "links": links}
    head = {"format": "growbox-controller", "version": 1, "kind": "network", "step_min": 5}
    return json.dumps({**head, "policy": policy, "origin": ORIGIN, **changes}, indent=1)


def test_the_sigmoid_is_the_logistic_function_in_32_bits():
    sums = np.concatenate([np.linspace(-40, 40, 100_001), [-1e6, 1e6]]).astype(np.float32)
    assert sigmoid(sums) == pytest.approx((1 + np.tanh(sums.astype(float) / 2)) / 2, abs=3e-6)
    assert type(sigmoid(np.float32(0.3))) is np.float32


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_steers_with_the_rig_s_own_lamps(tmp_path, encoding):
    (tmp_path / "c.json").write_text(stored(), encoding, newline="\r\n")
    rig = Rig(lamps=(Lamp(name="east", x_cm=30), Lamp(name="west", x_cm=-30)))
    assert load(tmp_path / "c.json").decide((0, 5), (1, 6)) == {"right": 1.0}
    assert load(str(tmp_path / "c.json"), rig).decide((2, 5), (1, 6)) == {"west": 1.0}


def test_signals_take_a_step_for_each_link_until_reset(tmp_path):
    (tmp_path / "c.json").write_text(stored([(2, 6, 8), (6, 5, 2), (4, 5, -1)]))
    controller = load(tmp_path / "c.json")
    for _ in range(2):
        lamps = [next(iter(controller.decide((0, 5), (x, 6)))) for x in (4, -4, 4)]
        assert lamps == ["left", "right", "left"]
        controller.reset()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (stored()[:150], "cut off"),
        ("x_cm,y_cm\n1,2\n", "not a controller"),
        ("[" * 100_000, "not a controller"),
        ('{"f1": 0.9}', "not a controller"),
        (stored(version=3), "version 3"),
        (stored(kind="oracle"), "unknown kind"),
        (stored([]), "damaged"),
        (stored([(0, 2, 1.0)]), "from neuron 0 to 2"),
        (stored([(0, 10**9, 1.0)]), "damaged"),
        (stored([(0, 5, float("nan"))]), "damaged"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_controller_file_gets_one_line(tmp_path, text, cause):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(GrowboxError, match=f"^[^\n]*c.json[^\n]*{cause}[^\n]*$"):
        load(tmp_path / "c.json")


def test_a_misspelt_name_lists_the_choices():
    with pytest.raises(GrowboxError, match="rule, alternate"):
        load("rules")
