"""The package's exceptions and warnings."""


class FastgdWarning(UserWarning):
    """The base of every warning that fastgd gives."""


class ConvergenceWarning(FastgdWarning):
    """A solver stopped before it reached the optimum, or there is no optimum to reach."""


class UndefinedMetricWarning(FastgdWarning):
    """A metric has no value on this input, so the result is NaN."""
