import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from box_run import sped_up_run, write_rig

from plant_core.tasks import PAPER_TASK

KILLS = 20


@pytest.mark.timeout(600)
def test_72_hours_with_20_kills_lose_nothing_and_reach_the_targets(box, run, tmp_path):
    (nas := tmp_path / "nas").mkdir()
    write_rig(tmp_path / "rig.yaml", box, storage={"nas": str(nas)})
    targets = [target.point_cm for target in PAPER_TASK.targets]
    # The last one is out of reach, which keeps the run going for all of its time.
    lines = ["x_cm,y_cm", *(f"{x},{y}" for x, y in targets), "0,40"]
    (tmp_path / "targets.csv").write_text("\n".join(lines) + "\n")
    true_tips = []
    sped_up_run(run, kills=KILLS, on_step=lambda _: true_tips.append(box.bean.tip_cm))

    # The run's rows were noted as they appeared, so any that was lost or changed would show.
    steps = run.folder.steps(run.folder.settings().rig)
    assert [step.stamp_ns for step in steps] == [int(row["stamp_ns"]) for row in run.rows]
    assert [step.seen.frame for step in steps] == list(range(len(steps)))
    gaps = [b.seen.time_min - a.seen.time_min for a, b in itertools.pairwise(steps)]
    assert all(gap > 0 and gap % 5 == 0 for gap in gaps)
    assert len(run.news("gap")) == sum(gap > 5 for gap in gaps)
    assert steps[-1].seen.time_min >= 72 * 60
    assert sum(step.seen.status == "ok" for step in steps) >= 864 - 3 * KILLS
    assert len(run.news("resume")) == 2
    assert len(run.news("restart")) >= 15

    assert run.folder.summary()["reached"] == 3
    for target in targets:
        assert np.abs(np.subtract(true_tips, target)).max(axis=1).min() < 0.5
    assert box.dark
    if libraries := os.environ.get("GROWBOX_NODE_LIBRARIES"):
        assert {path.is_relative_to(Path(libraries).resolve()) for path in box.loaded} == {True}
    (copy,) = nas.iterdir()
    photos = list(run.folder.photos.glob("0*.jpg"))
    assert len(photos) >= len(steps) - KILLS
    for file in (*photos, run.folder.steps_file, run.folder.summary_file):
        assert (copy / file.relative_to(run.folder.path)).read_bytes() == file.read_bytes()
