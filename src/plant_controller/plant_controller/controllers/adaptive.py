"""The default controller: it starts from a prior, learns this plant, and plans ahead on it."""

from typing import Self

from plant_controller.controller_file import ControllerFile
from plant_controller.controllers.adaptive_law import AdaptiveLaw, AdaptiveTuning
from plant_controller.controllers.axis_wise import AxisWise
from plant_controller.controllers.tuned import Policy, shipped
from plant_core.rig import Rig
from plant_model.format1 import MemoryModel
from plant_model.prior import Prior, built_in_prior

ADAPTIVE = "adaptive"


class Adaptive(AxisWise):
    def __init__(
        self, rig: Rig, tuning: AdaptiveTuning | None = None, prior: Prior | None = None
    ) -> None:
        self.prior = prior
        self.tuning = tuning or Policy.model_validate(shipped(ADAPTIVE).policy).tuned(
            AdaptiveTuning()
        )
        super().__init__(rig, AdaptiveLaw(prior or built_in_prior(), self.tuning, rig.step_min))

    @classmethod
    def from_file(cls, file: ControllerFile, rig: Rig) -> Self:
        policy = Policy.model_validate(file.policy)
        return cls(rig, policy.tuned(AdaptiveTuning()), policy.prior)

    @classmethod
    def from_format1(cls, file: ControllerFile, rig: Rig) -> Self:
        """Its model becomes the prior. Its tuning was for another estimator, and is not used."""
        return cls(rig, None, MemoryModel.model_validate(file.policy.get("model")).prior())

    def use_prior(self, prior: Prior) -> None:
        """One that came in the controller's own file stands."""
        self.prior = self.prior or prior
        self._law = AdaptiveLaw(self.prior, self.tuning, self.rig.step_min)
        self.reset()
