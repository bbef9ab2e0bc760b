"""Column moments of rows that come in parts."""

import numpy as np

from .._native import core
from .data import Data, Floats, Moments
from .stored import fields


class Tally:
    """The count, mean and spread of each column, which merge exactly (Chan, Golub and LeVeque, 1979).

    The mean is kept as anchor + shift: in one number, a far offset would round off what the merge needs.
    """

    _stored = fields("weight", "anchor", "shift", "deviation")

    def __init__(self, weight: float, anchor: Floats, shift: Floats, deviation: Floats) -> None:
        self.weight, self.anchor, self.shift, self.deviation = weight, anchor, shift, deviation

    @classmethod
    def of(cls, run: core.Runner, data: Data, weights: Floats | None = None) -> Tally:
        moments, mass = data.moments(run, weights), np.ones(data.shape[0]) if weights is None else weights
        shift = core.back_project(run, core.Rows(data.native, moments.mean), mass[:, None] / mass.sum()).ravel()
        return cls(float(mass.sum()), moments.mean, np.where(moments.deviation > 0, shift, 0), moments.deviation)

    def gap_to(self, other: Tally) -> Floats:
        return (other.anchor - self.anchor) + (other.shift - self.shift)

    def merged(self, other: Tally) -> Tally:
        share, gap = other.weight / (self.weight + other.weight), self.gap_to(other)
        within = np.hypot(self.deviation * np.sqrt(1 - share), other.deviation * np.sqrt(share))
        return Tally(
            self.weight + other.weight,
            self.anchor,
            self.shift + share * gap,
            np.hypot(within, gap * np.sqrt(share * (1 - share))),
        )

    @property
    def moments(self) -> Moments:
        return Moments(self.anchor + self.shift, self.deviation, self.anchor + self.shift)


def tally_block(run: core.Runner, data: Data, number: int) -> Tally:
    return Tally.of(run, data)
