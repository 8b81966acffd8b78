"""Solved cases from an independent k-step solver, each with its own precision."""

from typing import NamedTuple

from pmle import Finite, Interval, Signal


class Case(NamedTuple):
    beta: tuple
    signal: Signal
    space: Finite | Interval
    options: dict
    expected: tuple  # the value; then S, |M|, |v| and the cosine of a free maximum
    value_within: float = 2e-8
    others_within: float = 5e-6


SPINS, TERNARY, BINARY = Finite([-1, 1]), Finite([-1, 0, 1]), Finite([0, 1])
BOX = Interval(-1, 1)
SIGNS = Signal.rademacher()
NOISE = (1, 0, 0, 0)

CASES = {
    "sk": Case((1, 0, 0, 0), SIGNS, SPINS, {}, (0.7631667265, 1.0, 0.0, 0.0, 0.0)),
    "z2_snr_0.8": Case(
        (0.64, 0.64, 0.64, 0), SIGNS, SPINS, {}, (0.4505333871, 1.0, 0.0, 0.0, 0.0), 6e-08
    ),
    "z2_snr_1.1": Case(
        (1.21, 1.21, 1.21, 0), SIGNS, SPINS, {}, (0.5384648029, 1.0, 0.2628946, 0.0, 0.2628946)
    ),
    "z2_snr_1.25": Case(
        (1.5625, 1.5625, 1.5625, 0),
        SIGNS,
        SPINS,
        {},
        (0.5801914388, 1.0, 0.5120102, 0.0, 0.5120102),
    ),
    "z2_snr_1.5": Case(
        (2.25, 2.25, 2.25, 0), SIGNS, SPINS, {}, (0.6822127034, 1.0, 0.7569525, 0.0, 0.7569525)
    ),
    "z2_snr_2.0": Case(
        (4.0, 4.0, 4.0, 0), SIGNS, SPINS, {}, (1.0391075088, 1.0, 0.9408506, 0.0, 0.9408506)
    ),
    "z2_slice": Case((1, 0, 0, 0), SIGNS, SPINS, {"norm": 1, "overlap": 0.5}, (0.6203764066,)),
    "ternary_noise": Case(
        (1, 0, 3, 0), SIGNS, TERNARY, {}, (0.2581487583, 0.5803571, 0.0, 0.0, 0.0), 3e-06, 2e-05
    ),
    "ternary_slice": Case(
        (1, 2, 1, 0),
        Signal([-1, 0, 1], [0.15, 0.7, 0.15]),
        TERNARY,
        {"norm": 0.4, "overlap": 0.15},
        (0.2846916291,),
    ),
    "ternary_mle": Case(
        (10, 10, 10, 0),
        Signal([-1, 0, 1], [0.2, 0.6, 0.2]),
        TERNARY,
        {},
        (0.8042731295, 0.5631544, 0.2410753, 0.0, 0.507936),
        2e-07,
    ),
    "binary_noise_slice": Case(
        (1, 0, 0, 0),
        Signal([0, 1], [0.7, 0.3]),
        BINARY,
        {"norm": 0.3, "overlap": 0.09},
        (0.1867415312,),
    ),
    "binary_mle": Case(
        (12, 12, 12, 0),
        Signal([0, 1], [0.7, 0.3]),
        BINARY,
        {},
        (0.5154087464, 0.3890259, 0.2125724, 0.3890257, 0.6222387),
    ),
    "box_noise": Case((1, 0, 0, 0), SIGNS, BOX, {}, (0.7631667265, 1.0, 0.0, 0.0, 0.0)),
    "box_z2": Case(
        (2.25, 2.25, 2.25, 0), SIGNS, BOX, {}, (0.7738998806, 0.7871021, 0.7348261, 0.0, 0.8282645)
    ),
    "box_uniform": Case(
        (20, 20, 20, 0),
        Signal.uniform(-1, 1),
        BOX,
        {},
        (1.0900279137, 0.4258891, 0.284481, 0.0, 0.7550326),
    ),
    "box_wide": Case(
        (4, 4, 4, 0), SIGNS, Interval(-12, 12), {}, (1.5625, 1.25, 0.9682458, 0.0, 0.8660254)
    ),
    "unit_box": Case(
        (12, 12, 12, 0),
        Signal([0, 1], [0.7, 0.3]),
        Interval(0, 1),
        {},
        (0.5672767857, 0.3592066, 0.2227187, 0.4231521, 0.6784595),
    ),
    "negative_score": Case(
        (1, 2, 1, -1),
        Signal([-1, 1], [0.3, 0.7]),
        SPINS,
        {},
        (0.5864206899, 1.0, 0.5601808, 0.0, 0.5601808),
    ),
    "corrected_alpha_0": Case(
        (1, 2, 1, 1),
        Signal([-1, 1], [0.2, 0.8]),
        SPINS,
        {"alpha": 0.0},
        (0.6699055727, 1.0, 0.8627231, 0.4773144, 0.8627231),
    ),
    "corrected_alpha_1": Case(
        (1, 2, 1, 1),
        Signal([-1, 1], [0.2, 0.8]),
        SPINS,
        {"alpha": 1.0},
        (0.8159317397, 1.0, 0.9534343, 0.5857505, 0.9534343),
    ),
    "sparse_above_jump": Case(
        (460, 460, 460, 0),
        Signal([-1, 0, 1], [0.02, 0.96, 0.02]),
        TERNARY,
        {},
        (0.24299914, 0.0638053, 0.0326087, 0.0, 0.6454691),
        1e-07,
    ),
}
