"""A proportional-derivative controller: growbox evaluate examples/pd_controller.py:PD"""

from plant_controller import Controller

GAIN_PER_CM = 0.8
LOOK_AHEAD_MIN = 60.0
SMOOTHING = 0.4


class PD(Controller):
    def reset(self):
        self.last_x, self.speed = None, 0.0

    def decide(self, tip_cm, target_cm):
        x = tip_cm[0]
        if self.last_x is not None:
            self.speed += SMOOTHING * ((x - self.last_x) / self.rig.step_min - self.speed)
        self.last_x = x
        pull = GAIN_PER_CM * (target_cm[0] - x - LOOK_AHEAD_MIN * self.speed)
        return self.light.shares_for([pull])
