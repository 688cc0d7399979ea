"""Reading back what `save` wrote."""

import os

from . import _storage
from ._model import Model
from ._online import Online


def load(path: str | os.PathLike[str]) -> Model | Online:
    """Return the `Model` or the `Online` learner that was saved at `path`. No code in the file is run.

    Raises
    ------
    ValueError
        If the file is damaged, or in a newer format.

    Examples
    --------
    >>> fastgd.fit([[0], [1]], [1, 3]).save("line.fastgd")
    >>> fastgd.load("line.fastgd").coef.round(9)
    array([2.])
    """
    kind, state = _storage.read(path)
    try:
        saved: Model | Online = object.__new__({"model": Model, "online": Online}[kind])
        saved.__setstate__(state)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        raise ValueError(f"{path} is damaged: its contents do not fit together ({error})") from error
    return saved
