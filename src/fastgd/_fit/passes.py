"""What the solver may ask of the data. Every answer is a sum over rows, so chunks can answer apart."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from .._types import Array, Floats

if TYPE_CHECKING:
    from .rows import Rows


class Spec(NamedTuple):
    """The objective, apart from the data. `loss` is the core's name for it."""

    loss: str
    outputs: int
    intercept: bool
    l2: float
    l1: float
    delta: float

    @property
    def kinked(self) -> bool:
        """Whether the curvature jumps to 0 outside a zone."""
        return self.loss in ("huber", "squared_hinge")

    @property
    def has_tails(self) -> bool:
        """Whether the curvature can fade without ever reaching 0."""
        return self.loss in ("logistic", "softmax", "poisson")

    @property
    def fill_limits(self) -> tuple[float, float]:
        """The heights from which one fill value in a row, and two, leave its margin and so the whole fit to rounding.

        The height of one, such as 1e20 for missing data, is its size, divided by the rest of its column's if over 1.
        """
        return {"softmax": (1e15, 1e12), "squared_hinge": (1e15, 1e9)}.get(self.loss, (math.inf, 1e12))


class Centre(NamedTuple):
    """The solver's margins are ``(x - values)·coef + b``.

    Usually the passes allow for that afterwards. Where it would cancel too many digits they subtract `explicitly`.
    """

    values: Floats
    explicitly: bool


class Totals(NamedTuple):
    """Sums over the weighted rows."""

    rows: int
    stored: int  # values of X
    weight: float
    lightest: float  # the least positive weight
    targets: Floats  # of y less the offset, or for classes the weight of each
    exposure: float  # of exp(offset), for Poisson
    saturated: float  # of the least loss that each row could have
    has_offsets: bool
    sparse: bool


@dataclass(slots=True)
class Point:
    """Coefficients, one row per output with the intercept last, and what a pass found there."""

    w: Floats
    damping: float
    value: float  # the summed loss
    sums: Floats  # its gradient
    curvature_sum: float
    curvature: Floats | None  # per row, where the passes can keep it
    least_curvature: float = 0.0  # no row has less


class Passes(Protocol):
    """The data. `h` below is each row's weight times the loss's curvature at a point."""

    spec: Spec
    columns: int
    centre: Centre | None

    @property
    def totals(self) -> Totals:
        """See `Totals`."""

    @property
    def most_copied(self) -> float:
        """The most values that `narrowed` will copy: a few MB, or few beside X."""

    def sample(self, count: int) -> Rows:
        """About `count` rows of positive weight, spread over the table."""

    def leading(self, count: int) -> Rows:
        """Up to `count` rows that can be had in memory without much copying."""

    def narrowed(self, columns: Array) -> Rows | None:
        """A copy of these columns, centred alike and able to share its points, unless they hold too many values."""

    def stored_in(self, columns: Array) -> Array:
        """How many rows store a value in each of these sparse columns."""

    def evaluate(self, w: Floats, damping: float) -> Point:
        """The loss and its gradient. The value is NaN if a margin is not finite."""

    def normal_equations(self, intercept: float) -> Floats:
        """The Gram matrix of the columns, the ones and the residuals from `intercept` alone."""

    def hessian(self, at: Point, places: Array | None, scales: Floats | None = None, **options: Any) -> Floats:
        """Of the summed loss, with the options of `fg_gram_request`.

        `places` in a flat w go output by output, and each output's end with its intercept's, if there is one.
        A row's importance in a draw is the sum of its squares, and of a last 1, times the `scales`.
        """

    def shared_gram(self, at: Point, threshold: float, narrow: bool) -> Floats:
        """Σ h·xxᵀ, with h averaged over the outputs, taken as `hessian` is."""

    def moments(self, at: Point) -> Floats:
        """Three rows, Σ h, Σ h·x and Σ h·x², with h averaged over the outputs."""

    def multiply(self, at: Point, v: Floats, narrow: bool) -> Floats:
        """The Hessian times `v`. With `narrow`, float32 rows may be multiplied in float32."""

    def project(self, at: Point, basis: Floats, residuals: bool) -> Floats:
        """The Hessian between the rows of `basis`, from their margins, which keeps the digits of small entries.

        With `residuals`, the last row's margins take the offsets and lose y.
        """

    def flattened(self, before: Point, after: Point, share: float) -> int:
        """How many rows have kept less than that `share` of their curvature."""

    def may_leap(self, at: Point, move: Floats, least: float) -> bool:
        """False if few rows have an h below `least`, and `move`, in raw units, shifts none of their margins by 3."""

    def refuse_nonfinite(self) -> None:
        """Raise for a value of X that is not finite, if there is one."""

    def refuse_fills(self, columns: Array) -> None:
        """Raise if a row is beyond `Spec.fill_limits` in these columns."""
