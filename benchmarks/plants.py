"""Sets the virtual families beside what is on record of real plants.

python benchmarks/plants.py [--plants N]

Each virtual range is the 5th to the 95th percentile. Lamp responses are measured as the real
bean's were: under lamps that alternate every 6 hours, while the shoot is 4.5 to 10 cm long.
Nutation is measured in the dark, as the sunflowers' was.
"""

import argparse

import numpy as np
from scipy.ndimage import gaussian_filter1d
from tables import each

from plant_core.rig import Rig
from plant_sim.plants.base import VirtualPlant
from plant_sim.plants.bean import bush_beans, climbing_beans, sunflowers

RIG, STEP_MIN, PHASE = Rig(cameras=[{"name": "a"}, {"name": "b"}]), 5.0, 72
FAMILIES = {"bean": bush_beans, "climbing_bean": climbing_beans, "sunflower": sunflowers}
FIRST_SEED = 5_000_000
# The measure, its family, and the least and greatest real value.
REAL = (
    ("Time to 10% of a swing (min)", "bean", 24, 44),
    ("Time to 63% of a swing (min)", "bean", 82, 142),
    ("Swing ÷ length", "bean", 0.51, 0.66),
    ("Falling back in mid-swing (% of the swing)", "bean", 2, 7),
    ("Lopsidedness, mean x ÷ length", "bean", 0.17, 0.17),
    ("Motion that light does not explain (mm)", "bean", 2.3, 2.3),
    ("Growth (mm/h)", "bean", 2.2, 2.2),
    ("Growth (mm/h)", "sunflower", 0.1, 0.8),
    ("Sway, RMS ÷ length (%)", "sunflower", 6, 16),
    ("Nutation period (min)", "climbing_bean", 80, 116),
    ("Nutation period (min)", "sunflower", 242, 324),
    ("Its variation between cycles (%)", "climbing_bean", 4, 4),
    ("Its variation between cycles (%)", "sunflower", 7, 34),
    ("Variation of its amplitude (%)", "sunflower", 33, 62),
    ("Amplitude in the dark ÷ in the light", "sunflower", 2, 3),
    ("Sway out of the plane ÷ in it", "climbing_bean", 1, 1),
    ("Spread of the response among 11 plants (%)", "bean", 22, 22),
)


def tips_under(family, seed, lights):
    plant, tips = VirtualPlant(FAMILIES[family](RIG), seed), []
    for lit in lights:
        tips.append(plant.tip_cm)
        plant.grow(lit, STEP_MIN)
    return np.array(tips)


def lamp_response(family, seed):
    sides = np.arange(12 * PHASE + 1) // PHASE % 2
    tips = tips_under(family, seed, [{("left", "right")[side]: 1.0} for side in sides])
    x, length = tips[:, 0], np.hypot(tips[:, 0], tips[:, 1])
    starts = [s for s in range(PHASE, 12 * PHASE, PHASE) if 4.5 <= length[s + PHASE // 2] <= 10]
    if not starts:
        return {}
    ways = np.array([(x[s : s + PHASE + 1] - x[s]) * (2 * sides[s] - 1) for s in starts])
    swings = ways.max(axis=1, keepdims=True)
    span = slice(starts[0], starts[-1] + PHASE)
    # What light explains: lean regressed on the light after several lags.
    felt = [np.convolve(2 * sides - 1, np.exp(-np.arange(300) / lag)) for lag in (3, 8, 20, 50)]
    light = np.column_stack([np.ones(len(x)), *(f[: len(x)] for f in felt)])[span]
    light *= length[span, None]
    left_over = x[span] - light @ np.linalg.lstsq(light, x[span])[0]
    fallen = (np.maximum.accumulate(ways, axis=1) - ways) / swings
    rising = np.arange(PHASE + 1) <= ways.argmax(axis=1)[:, None]
    return {
        "Time to 10% of a swing (min)": STEP_MIN * (ways > 0.1 * swings).argmax(axis=1).mean(),
        "Time to 63% of a swing (min)": STEP_MIN * (ways > 0.63 * swings).argmax(axis=1).mean(),
        "Swing ÷ length": np.mean(swings[:, 0] / length[np.add(starts, PHASE // 2)]),
        "Falling back in mid-swing (% of the swing)": 100 * (fallen * rising).max(axis=1).mean(),
        "Lopsidedness, mean x ÷ length": abs(np.mean(x[span] / length[span])),
        "Motion that light does not explain (mm)": 10 * left_over.std(),
        "Growth (mm/h)": 600 / STEP_MIN * np.polyfit(np.arange(len(x))[span], length[span], 1)[0],
    }


def nutation(family, seed):
    dark, lit = (
        tips_under(family, seed, [light] * 720) for light in ({}, {"left": 0.5, "right": 0.5})
    )
    x, z, lit_x = (
        (tips[:, axis] / np.linalg.norm(tips, axis=1))[60:]
        for tips, axis in ((dark, 0), (dark, 2), (lit, 0))
    )
    periods = np.geomspace(50, 500, 200)
    waves = np.exp(2j * np.pi * STEP_MIN * np.arange(len(x)) / periods[:, None])
    steps = periods[abs(waves @ np.gradient(x)).argmax()] / STEP_MIN
    x, z, lit_x = (lean - gaussian_filter1d(lean, 0.7 * steps) for lean in (x, z, lit_x))
    ups = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    turns = STEP_MIN * np.diff(ups + x[ups] / (x[ups] - x[ups + 1]))
    widths = np.array([np.ptp(part) for part in np.split(x, ups)[1:-1]])
    length = np.linalg.norm(dark, axis=1)
    return {
        "Growth (mm/h)": 600 / STEP_MIN * np.polyfit(np.arange(len(length)), length, 1)[0],
        "Sway, RMS ÷ length (%)": 100 * x.std(),
        "Nutation period (min)": np.median(turns),
        "Its variation between cycles (%)": 100 * turns.std() / turns.mean(),
        "Variation of its amplitude (%)": 100 * widths.std() / widths.mean(),
        "Amplitude in the dark ÷ in the light": x.std() / lit_x.std(),
        "Sway out of the plane ÷ in it": z.std() / x.std(),
    }


def measures(family, seed):
    return (lamp_response if family == "bean" else nutation)(family, seed)


def table(plants):
    """Yield each measure, its family, the real range, and three virtual percentiles."""
    found = {}
    for family in FAMILIES:
        seeds = range(FIRST_SEED, FIRST_SEED + plants)
        for plant in each(measures, [(family, seed) for seed in seeds]):
            for name, value in plant.items():
                found.setdefault((name, family), []).append(value)
    groups = np.random.default_rng(0).choice(found["Swing ÷ length", "bean"], (1000, 11))
    found[REAL[-1][:2]] = 100 * groups.std(axis=1, ddof=1) / groups.mean(axis=1)
    for name, family, *real in REAL:
        yield name, family, real, np.percentile(found[name, family], (5, 50, 95))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", type=int, default=200)
    print("| Measure | Family | Real | Virtual | Within |\n|---|---|---|---|---|")
    for name, family, real, (low, middle, high) in table(parser.parse_args().plants):
        within = "yes" if low <= real[0] and real[1] <= high else "no"
        recorded = "–".join(f"{value:g}" for value in dict.fromkeys(real))
        virtual = f"{middle:.3g} ({low:.3g}–{high:.3g})"
        print(f"| {name} | `{family}` | {recorded} | {virtual} | {within} |")


if __name__ == "__main__":
    main()
