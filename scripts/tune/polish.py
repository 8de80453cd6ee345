"""Adjust a few biases on the real kernels: polish.py WEIGHTS.pt POLISHED.pt FOLDER COMMAND...

Fitting follows its gradient through four frames only, and gives motion a loss of its own, so these biases end a
little off their best. Each is stepped while the score rises. The headers are written to FOLDER; COMMAND then
builds hushcam, runs it on footage, and prints a score as its last word.
"""

import subprocess
import sys
from pathlib import Path

import torch
from export import Tables, export, load

REFINER, TEMPORAL = "balanced.refiner.net.layers.1", "balanced.temporal.net.layers.2"
BEST = "balanced.best.net.layers.2"
LEAST_GAIN = 0.002
# The tensor, the place in it, and the step.
KNOBS: tuple[tuple[str, tuple[int | slice, ...], float], ...] = (
    (REFINER, (-1, 3), -2.0),  # the odds of being still
    ("balanced.refiner.tuning", (0,), -1.2),  # the dislike of other vectors
    ("balanced.refiner.tuning", (1,), 0.6),  # the damping of the wide window
    (REFINER, (-1, 2), -0.5),  # the size of the correction
    (TEMPORAL, (-1, 0), 0.5),  # the change expected in luma's fine band
    (TEMPORAL, (-1, 3), 0.6),  # in its middle band
    (TEMPORAL, (-1, 1), -0.4),  # in its low band
    (TEMPORAL, (-1, 5), 0.25),  # the pixels' alarm
    ("balanced.temporal.taps", (0,), -0.02),  # the sharpness of the warp
    ("balanced.temporal.taps", (2,), 0.015),  # its outer taps
    ("balanced.temporal.taps", (4,), 0.04),  # its phase
    (TEMPORAL, (-1, 6), 1.0),  # how fast a lag is made up
    (REFINER, (-1, 1), -1.0),  # the trust in the last flow
    (REFINER, (-1, 0), -1.0),  # the damping of the correction
    (BEST, (-1, slice(0, 16)), 0.08),  # the trust in a band
    (BEST, (-1, slice(48, 64)), 0.04),  # how much is put back
)


def polish(state: Tables, folder: Path, command: list[str]) -> None:
    def score() -> float:
        export(state, folder)
        return float(subprocess.check_output(command, text=True).split()[-1])

    best = score()
    for name, place, step in KNOBS:
        for signed in (step, -step):
            start = best
            state[name][place] += signed
            while (trial := score()) > best + LEAST_GAIN:
                best = trial
                print(f"{name}{place} {signed:+}: {best}", flush=True)
                state[name][place] += signed
            state[name][place] -= signed
            if best > start:
                break
    export(state, folder)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    weights = load(Path(sys.argv[1])).state_dict()
    polish(weights, Path(sys.argv[3]), sys.argv[4:])
    torch.save(weights, sys.argv[2])
