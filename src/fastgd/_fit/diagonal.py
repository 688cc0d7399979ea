"""The preconditioner of the methods that hold no matrix."""

import copy
import math

import numpy as np

from .._core import inner, precondition
from .._types import Array, Floats
from .passes import Passes
from .risk import Risk, State


class Diagonal:
    """The inverse of the Hessian's diagonal, for columns centred on their means."""

    def __init__(self, risk: Risk, state: State, part: Passes | None = None) -> None:
        """For the risk's columns, or for those of which `part` is a copy."""
        passes = part or risk.passes
        self.columns, self.intercept, self.outputs = passes.columns, risk.spec.intercept, risk.spec.outputs
        self.l2, self.sparse = risk.spec.l2, risk.totals.sparse
        total, first, second = passes.moments(state.point) / risk.totals.weight
        if not math.isfinite(second.sum()):
            risk.refuse_overflow()
        self.total = max(float(total[0]), 1e-300)
        self.squares = second
        self.means = first / self.total if self.intercept else first
        variances = second - first * self.means if self.intercept else second
        self.added: Floats | None = None
        self._set_sizes(np.where(variances > 1e-13 * second, variances, 0) + risk.spec.l2)

    def _set_sizes(self, sizes: Floats) -> None:
        self.sizes = sizes
        self.inverse: Floats = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 1e-300)

    def levelled(self, rows: int) -> Floats:
        """`inverse`, with one common value for the small columns if those outnumber the `rows`.

        Most directions then have only L2's curvature, and scales that differ would spread it out. The common size is
        the curvature that the other directions have on average. It serves for all dense columns if none is far larger.
        """
        variances = self.sizes - self.l2
        if np.count_nonzero(variances) <= rows:
            return self.inverse
        level = variances.sum() / rows
        for _ in range(30):
            level, before = np.minimum(variances, level).sum() / rows, level
            if level > 0.8 * before:
                break
        common = 1 / (float(level) + self.l2)
        alike = not self.sparse and self.sizes.max() * common < 20
        return np.full(self.columns, common) if alike else self.inverse.clip(max=common)

    def within(self, columns: Array | slice, added: Floats | None) -> Diagonal:
        """For these columns alone, with `added` on their sizes."""
        part = copy.copy(self)
        part.squares, part.means = self.squares[columns], self.means[columns]
        part.columns, part.added = len(part.means), added
        part._set_sizes(self.sizes[columns] if added is None else self.sizes[columns] + added)
        return part

    def resembles(self, other: Diagonal) -> bool:
        """Whether no entry differs by a factor of 3, so that a preconditioner made with one serves for the other."""
        ratios = np.append(self.sizes / other.sizes, self.total / other.total)
        return bool(ratios.min() > 1 / 3 and ratios.max() < 3)

    def centred(self, r: Floats) -> Floats:
        """The coefficients' part of a gradient, once the intercept has taken its share."""
        return r[:, :-1] - r[:, -1:] * self.means if self.intercept else r

    def apply(self, r: Floats, inverse: Floats) -> Floats:
        """With `inverse` in place of the diagonal's."""
        return precondition(r, self.means, inverse, self.total)

    def solve(self, r: Floats) -> Floats:
        """With the diagonal's own inverse."""
        return self.apply(r, self.inverse)

    def bound(self, r: Floats, size: float) -> float:
        """L2's limit on the gain that a gradient `r` holds, where `size` is its product with `solve(r)`."""
        if not self.l2:
            return math.inf
        rest = self.centred(r)
        return (inner(rest, rest) / self.l2 + size) / 2

    def random_move(self) -> Floats:
        """For one output: seeded, and standard normal in the metric of `product`."""
        v = np.random.default_rng(0).standard_normal((1, self.columns + self.intercept))
        v[0, : self.columns] *= np.sqrt(self.inverse)
        if self.intercept:
            v[0, -1] = v[0, -1] / math.sqrt(self.total) - inner(v[0, :-1], self.means)
        return v

    def product(self, u: Floats, v: Floats) -> float:
        """Of two moves, in the metric that `apply` inverts."""
        result = inner(u[:, : self.columns], v[:, : self.columns] * self.sizes)
        for a, b in zip(u, v, strict=True) if self.intercept else ():
            result += self.total * (a[-1] + inner(a[:-1], self.means)) * (b[-1] + inner(b[:-1], self.means))
        return result

    def flat_sizes(self) -> Floats:
        """The diagonal, shaped like a flat w."""
        return np.tile(np.append(self.sizes, [self.total] * self.intercept), self.outputs)


def check_all_sizes(risk: Risk) -> None:
    """`Risk.check_sizes` at w = 0, where every row has curvature."""
    risk.check_sizes(Diagonal(risk, risk.at(np.zeros(risk.shape))).flat_sizes())
