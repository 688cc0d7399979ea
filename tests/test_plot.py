"""fastgd.plot."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from cases import problem, scored
from numpy.testing import assert_allclose, assert_array_equal

import fastgd
import fastgd.plot

pytestmark = pytest.mark.usefixtures("scratch_folder")


def legend(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_roc_shows_the_interval_and_the_operating_point():
    y, scores = scored("few", 200)
    cut, interval = fastgd.best_threshold(y, scores + y), fastgd.auc_ci(y, scores + y)
    ax = plt.subplots()[1]
    assert fastgd.plot.roc(y, {"a": scores + y, "b": scores}, threshold={"a": cut}, ax=ax) is ax
    assert legend(ax)[0] == f"a: AUC {interval.auc:.3f} (95% CI {interval.low:.3f}–{interval.high:.3f})"
    assert len(legend(ax)) == 4 and legend(ax)[-1] == "chance"
    assert_array_equal(ax.lines[1].get_xydata(), [[cut.fpr, cut.tpr]])


@pytest.mark.parametrize("n", [100, 300_000])
def test_long_curves_are_thinned_and_keep_their_area(n):
    y, scores = scored("normal", n)
    x, heights = fastgd.plot.roc(y, scores + y).lines[0].get_data()
    assert len(x) <= 8000 and np.trapezoid(heights, x) == pytest.approx(fastgd.auc(y, scores + y), abs=1e-5)
    x, heights = fastgd.plot.precision_recall(y, scores + y).lines[0].get_data()
    assert len(x) <= 8000 and np.diff(x) @ heights[1:] == pytest.approx(
        fastgd.average_precision(y, scores + y), abs=1e-3
    )


@pytest.mark.parametrize("max_iter", [30, 3000])
def test_a_diverged_run_does_not_flatten_the_others(max_iter):
    X, y, w, _ = problem("squared", 50, 3)
    good = fastgd.gd(X, y, w.copy(), trace=2)
    with pytest.raises(fastgd.DivergenceError) as caught:
        fastgd.gd(X, y, w, step=99, max_iter=max_iter, trace=True)
    ax = fastgd.plot.trace([good, caught.value])
    assert legend(ax)[1] == "step 99 (diverged)" and ax.get_yscale() == "log"
    assert good.risk / 2 < ax.get_ylim()[0] < ax.get_ylim()[1] <= 10.01 * good.risks[0]
    line = fastgd.plot.trace({"good": good, "bad": caught.value}, target=[1, 2, 3]).lines[0]
    assert_allclose(line.get_data(), [good.updates, np.sum((good.path - [1, 2, 3]) ** 2, axis=1)])


def test_negative_risks_and_missing_traces():
    run = fastgd.gd([[1.0]], [50], np.zeros(1), loss="poisson", trace=True)
    assert fastgd.plot.trace(run).get_ylim()[0] < run.risk < 0
    with pytest.raises(ValueError, match="trace=True"):
        fastgd.plot.trace(run._replace(risks=None))
