import hypothesis
import numpy as np
import pytest

import fastgd
from fastgd import _core

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=_core.instruction_sets())
def isa(request):
    """Run the test once per instruction set that this CPU has."""
    before = _core.get_isa()
    _core.set_isa(request.param)
    yield request.param
    _core.set_isa(before)


@pytest.fixture
def on_each_thread_count():
    """Call a function with 1, 2 and 5 threads and return the results."""
    before = fastgd.get_num_threads()

    def call(function):
        results = []
        for threads in (1, 2, 5):
            fastgd.set_num_threads(threads)
            results.append(function())
        return results

    yield call
    fastgd.set_num_threads(before)


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    """Work in an empty folder, and draw without a screen."""
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")
