"""The simulation as a Gymnasium environment, `growbox/Steer-v0`."""

from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from plant_controller.controllers.external import External
from plant_controller.steering import Steering
from plant_core.geometry import Point, level_distance
from plant_core.light import LightField
from plant_core.rig import Rig, load_planar_rig
from plant_core.tasks import FARTHEST_CM, PAPER_TASK, Task, read_task
from plant_model.arithmetic import Number
from plant_sim.detector_errors import DETECTOR_NOISE_CM
from plant_sim.plants.registry import BEAN, plants_named
from plant_sim.render import Renderer
from plant_sim.simulation import Simulation

Vector = NDArray[np.float32]

REACHED_REWARD = 10.0
COST_PER_CM_H = 1.0


def reward_for(newly_reached: Number, off_cm: Number, minutes: float) -> Number:
    return REACHED_REWARD * newly_reached - COST_PER_CM_H * minutes / 60 * off_cm


class SteerEnv(gymnasium.Env[Vector, Vector]):
    """An observation is the tip's x and y, the target's x and y, the last pull, and the hours.

    An action is the wanted pull along x. A step costs the tip's level distance from its target,
    times the step's hours, and each target that is reached earns `REACHED_REWARD`.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 24}  # type: ignore[misc]

    def __init__(
        self,
        plant: str = BEAN,
        targets: Task | Path | str = PAPER_TASK,
        rig: Rig | Path | str | None = None,
        noise_cm: float = DETECTOR_NOISE_CM,
        render_mode: str | None = None,
    ) -> None:
        self.rig = load_planar_rig(Path(rig) if isinstance(rig, str) else rig)
        self.render_mode = render_mode
        self.task = targets if isinstance(targets, Task) else read_task(Path(targets))
        self.plants, self.noise_cm = plants_named(str(plant), self.rig), noise_cm
        self._light, self._agent = LightField(self.rig), External(self.rig)
        most = np.array(
            [FARTHEST_CM] * 4 + [1, self.rig.duration_h + self.rig.step_min], np.float32
        )
        self.observation_space = Box(-most, most)
        self.action_space = Box(-1.0, 1.0, (self.rig.level_axes,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        """A seed gives the plant and the noise that it gives in `growbox run sim`."""
        super().reset(seed=seed)
        self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self.steering = Steering(self._agent, self.task, self.rig)
        plants, with_stems = [self.plants.make(self._seed)], self.steering.needs_stems
        self.simulation = Simulation(plants, self.rig, self._seed, self.noise_cm, with_stems)
        self._renderer: Renderer | None = None
        self._target_cm: Point = (0.0, 0.0)
        return self._observe(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if not np.isfinite(action).all():
            raise ValueError(f"the action {action} is not finite")
        progress = self.steering.plants[0]
        reached = self._reached()
        self._agent.answer = self._light.shares_for(np.ravel(action).tolist())
        decision = self.steering.decide(self._observation, self._goal)
        self.simulation.apply(decision)
        observation = self._observe()
        off_cm = level_distance(progress.tip_cm or (0, 0), self._target_cm)
        reward = reward_for(self._reached() - reached, off_cm, self.rig.step_min)
        terminated, truncated = progress.is_over, self.steering.is_out_of_time(self._observation)
        scores = vars(self.steering.scores()) if terminated or truncated else {}
        info = {name: score for name, score in scores.items() if score is not None}
        return observation, reward, terminated, truncated and not terminated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._renderer = self._renderer or Renderer(self.rig, self._seed)
        photo = self._renderer.frame(self.simulation.plants[0], self.simulation.lit or {})
        return np.ascontiguousarray(photo[..., ::-1])

    def _observe(self) -> Vector:
        self._observation = self.steering.screen(self.simulation.observe())
        self._goal = self.steering.observe(self._observation)
        self._target_cm = self._goal.target_cm or self._target_cm
        tip_cm, pull = (
            self.steering.plants[0].tip_cm or (0, 0),
            self._light.pull(self.simulation.lit or {}),
        )
        return np.array(
            [*tip_cm, *self._target_cm, pull, self._observation.time_min / 60], np.float32
        )

    def _reached(self) -> int:
        return sum(attempt.state == "reached" for attempt in self.steering.sequence.attempts)
