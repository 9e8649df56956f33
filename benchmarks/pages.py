"""CPU time of the report and the live page, on a 72-hour run and one ten times as long.

The report is also timed with Matplotlib drawing the same charts. Run: python benchmarks/pages.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from plant_controller.controllers.rule import Rule
from plant_controller.steering import Steering
from plant_core.rig import Rig
from plant_core.runs import RunFolder, RunSettings
from plant_core.steps import Step
from plant_core.tasks import Task
from plant_core.tracks import TrackRow
from plant_model.fit.selection import fit_model
from plant_model.model import save_model
from plant_report.live.outlook import BackgroundForecast
from plant_report.live.watch import Watch
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer
from plant_sim.simulation import alternating_track, episode

# The last target is too high to be reached, so the run lasts its full time.
TASK = Task.through((2.5, 7), (-4, 10), (1, 15), (0, 30))
SEED = 1_000_000
WITH_MATPLOTLIB = """
import sys
from pathlib import Path
from plant_report.charts import publication
from plant_report.charts import pictures
from plant_report.pages import report
for name, chart, width_in in pictures.figures_of(report.Report([Path(sys.argv[1])])):
    publication.save(chart, Path(sys.argv[1], "figures", name + ".svg"), width_in=width_in)
"""


def write_run(path: Path, rig: Rig) -> RunFolder:
    """Write an unfinished run, whose last frame has a 5-megapixel photo."""
    folder, bean = RunFolder(path), Bean(SEED, rig)
    folder.start(RunSettings(mode="sim", rig=rig, task=TASK, controller="rule", plant="bean"))
    steering = Steering(Rule(rig), TASK, rig)
    for frame, moment in enumerate(episode(bean, steering, SEED, with_stems=True)):
        status, tip_cm, stem_cm, _ = moment.observation.plants[0]
        seen = TrackRow(frame, moment.time_min, status=status, tip_cm=tip_cm, stem_cm=stem_cm)
        aim = moment.decision.target_id, moment.decision.target_cm
        folder.add_step(
            Step(seen, frame, moment.lit, *aim, moment.decision.command), rig, sync=False
        )
    folder.photo(frame).write_bytes(Renderer(rig, SEED).jpeg(bean, moment.lit))
    return folder


def process_s(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def call_ms(call: Callable[[], object], repeats: int) -> float:
    call()
    began = time.thread_time()
    for _ in range(repeats):
        call()
    return (time.thread_time() - began) / repeats * 1000


def measure(folder: RunFolder, model: Path) -> dict[str, str]:
    watch = Watch(folder.path)
    while "% chance" not in str(state := watch.state()):
        time.sleep(0.1)
    version, forecaster = str(state["version"]), BackgroundForecast(watch.run, model)
    situation = forecaster.situation()
    folder.model_file.write_bytes(model.read_bytes())
    return {
        "steps": str(len(watch.run.steps)),
        "growbox report": f"{process_s('-m', 'plant_bringup', 'report', folder.path):.2f} s",
        "its charts in Matplotlib": f"{process_s('-c', WITH_MATPLOTLIB, folder.path):.2f} s",
        "poll, nothing new": f"{call_ms(lambda: watch.state(have=version), 200):.1f} ms",
        "redraw with the photo": f"{call_ms(watch.state, 10):.0f} ms",
        "chances": f"{call_ms(lambda: forecaster.rate(situation), 2):.0f} ms",
        "forecast": f"{call_ms(lambda: forecaster.tips(situation), 2):.0f} ms",
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tracks = [alternating_track(Bean(seed), Rig(), seed) for seed in range(6)]
        save_model(model := Path(scratch, "model.npz"), fit_model(tracks, Rig())[0])
        runs = (write_run(Path(scratch, str(step)), Rig(step_min=step)) for step in (5, 0.5))
        usual, long = (measure(folder, model) for folder in runs)
    for name in usual:
        print(f"{name:28}{usual[name]:>10}{long[name]:>10}")


if __name__ == "__main__":
    main()
