"""A proportional-derivative controller: growbox evaluate examples/pd_controller.py:PD"""

from plant_controller import Controller

GAIN_PER_CM = 1.2
LOOK_AHEAD_MIN = 20.0
PULL_PER_SLOPE = 1.5  # feedforward: a shoot needs a steady pull to stay leaning


class PD(Controller):
    def reset(self):
        self.last_x = None

    def decide(self, tip_cm, target_cm):
        x = tip_cm[0]
        speed = 0.0 if self.last_x is None else (x - self.last_x) / self.rig.step_min
        self.last_x = x
        feedback = GAIN_PER_CM * (target_cm[0] - x - LOOK_AHEAD_MIN * speed)
        feedforward = PULL_PER_SLOPE * target_cm[0] / max(target_cm[1], 1.0)
        return self.light.shares_for([feedback + feedforward])
