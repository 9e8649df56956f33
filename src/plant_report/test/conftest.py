"""Run folders, written a step at a time from a virtual bean without ROS, and a server."""

import itertools
import threading

import pytest

from plant_controller import load
from plant_controller.steering import Steering
from plant_core.rig import Camera, Rig
from plant_core.runs import RunFolder, RunSettings
from plant_core.steps import Step
from plant_core.tasks import PAPER_TASK
from plant_core.tracks import TrackRow
from plant_model.fit.selection import fit_model
from plant_model.model import save_model
from plant_report.live.access import Access
from plant_report.live.server import WatchServer
from plant_sim.plants.bean import Bean
from plant_sim.render import Renderer
from plant_sim.simulation import alternating_track, episode

RIG = Rig(camera=Camera(width=640, height=480, anchor_px=(320, 430), px_per_cm=17))


class BeanRun:
    def __init__(
        self,
        path,
        task=PAPER_TASK,
        controller="rule",
        seed=1,
        photos=False,
        next_target=None,
        **settings,
    ):
        settings = {"mode": "sim", "plant": "bean", "rig": RIG, "photos": photos, **settings}
        self.path, self.folder, self.rig = path, RunFolder(path), settings["rig"]
        self.folder.start(RunSettings(task=task, controller=controller, seed=seed, **settings))
        self.steering = Steering(load(controller, self.rig), task, self.rig, next_target)
        self._bean = Bean(seed, self.rig)
        self._camera = Renderer(self.rig, seed) if photos else None
        self._moments = enumerate(episode(self._bean, self.steering, seed, with_stems=True))

    def advance(self, steps=None):
        for frame, moment in itertools.islice(self._moments, steps):
            if self._camera:
                self.folder.photo(frame).write_bytes(self._camera.jpeg(self._bean, moment.lit))
            status, tip_cm, stem_cm, _ = moment.observation.plants[0]
            seen = TrackRow(frame, moment.time_min, status=status, tip_cm=tip_cm, stem_cm=stem_cm)
            decided = moment.decision
            aim = decided.target_id, decided.target_cm
            step = Step(seen, round(moment.time_min * 60e9), moment.lit, *aim, decided.command)
            self.folder.add_step(step, self.rig, sync=False)
            if decided.finished:
                self.folder.summary_file.write_text("{}")
        return self


@pytest.fixture
def start_run(tmp_path):
    return lambda name="run", **options: BeanRun(tmp_path / name, **options)


@pytest.fixture
def serve():
    """Serve a run's live page on a free loopback port, and return its address."""
    running = []

    def start(path, token=None, model=None):
        server = WatchServer(path, Access.on("127.0.0.1", token), 0, model)
        running.append((server, threading.Thread(target=server.serve)))
        running[-1][1].start()
        return server.url

    yield start
    for server, thread in running:
        server.stop()
        thread.join()


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    tracks = [alternating_track(Bean(seed, RIG), RIG, seed) for seed in range(10, 14)]
    path = tmp_path_factory.mktemp("model") / "model.npz"
    save_model(path, fit_model(tracks, RIG, validates=False)[0])
    return path
