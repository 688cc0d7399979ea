"""Online's speed beside partial_fit, and its learning beside Vowpal Wabbit's defaults."""

import numpy as np
import pytest
import scipy.sparse as sp
import tables
import vowpalwabbit
from numpy.testing import assert_allclose
from sklearn.linear_model import SGDClassifier
from workloads import documents, scores, shape, table

import fastgd
from fastgd.sklearn import GDClassifier


@pytest.mark.parametrize(
    ("n", "d", "layout", "floor"),
    [(1, 20, "C", 20), (256, 20, "C", 10), (256, 100, "C", 10), (256, 1000, "C", 10), (256, 2**22, "sparse", 5)],
)
def test_update(race, n, d, layout, floor):
    X, y = table(256, d, layout=layout)
    ours, theirs = fastgd.Online(d), SGDClassifier("log_loss").partial_fit(X, y, [0, 1])
    X, y = X[:n], y[:n]

    def agree(margins, fitted):  # the methods differ, so only the shapes can
        assert margins.shape == fitted.decision_function(X).shape

    peers = {"scikit-learn": lambda: theirs.partial_fit(X, y)}
    race("Online.update", shape(X), lambda: ours.update(X, y), peers, agree=agree, floor=floor)


@pytest.mark.parametrize("n", [256, 20_000])
@pytest.mark.parametrize("classes", [2, 20])
def test_text(race, n, classes):
    X, y = documents(20_000, 2**18, classes)
    ours, theirs = (model.partial_fit(X, y, range(classes)) for model in (GDClassifier(), SGDClassifier("log_loss")))
    X, y = X[:n], y[:n]

    def agree(a, b):  # the methods differ, so ours need only be as good
        assert np.mean(a == y) > np.mean(b == y) - 0.01

    race(
        "GDClassifier.partial_fit",
        f"then predict, text, {classes} classes, {shape(X)}",
        lambda: ours.partial_fit(X, y).predict(X),
        {"scikit-learn": lambda: theirs.partial_fit(X, y).predict(X)},
        agree=agree,
    )


def test_running_auc(race):
    y, s = scores(10**6)

    def running():
        total = fastgd.AUCAccumulator()
        return [total.update(y[i : i + 5000], s[i : i + 5000]) or total.compute() for i in range(0, 10**6, 5000)]

    peers = {"fastgd.auc each time": lambda: [fastgd.auc(y[:i], s[:i]) for i in range(5000, 10**6 + 1, 5000)]}
    race("AUCAccumulator", "200 batches of 5,000, a result after each", running, peers, agree=assert_allclose)


def words(rng):
    """Documents of 15 words from a vocabulary of 5,000 with Zipf's law."""
    counts = sp.csr_array((np.ones(450_000), (np.arange(450_000) // 15, (rng.zipf(1.2, 450_000) - 1) % 5000)))
    X = counts.sign()
    return X, X @ rng.normal(size=5000) + rng.logistic(size=30_000) > 0


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("lending_club", "bad"),
        ("credit_data", "bad"),
        ("CreditCard", "yes"),
        ("Caravan", "Yes"),
        ("hpc_data", "VF"),
        ("flights", 15),
        ("flights", None),
        ("diamonds", None),
        ("InstEval", 3),
        ("InstEval", None),
        ("words", True),
    ],
)
def test_learning(report, name, target):
    rng = np.random.default_rng(7)
    X, y = words(rng) if name == "words" else tables.load(name)
    order, loss = rng.permutation(len(y))[:50_000], "squared" if target is None else "logistic"
    X, y = X[order], 1.0 * (y if target is None else y > target if type(target) is int else y == target)[order]
    rows, learner, theirs = sp.csr_array(X), vowpalwabbit.Workspace(quiet=True, loss_function=loss), []
    for i, label in enumerate(y if target is None else 2 * y - 1):
        entries = slice(*rows.indptr[i : i + 2])
        features = " ".join(map("{}:{}".format, rows.indices[entries], rows.data[entries], strict=True))
        example = learner.parse(f"{label} | {features}")
        learner.learn(example)
        theirs.append(example.get_simplelabel_prediction())
        learner.finish_example(example)
    margins = (
        fastgd.fit(X, y, loss=loss, l2=1 / len(y)).decision_function(X),
        fastgd.Online(X.shape[1], loss).update(X, y),
    )
    best, ours, theirs = (fastgd.risk(np.c_[z], y, [1], loss=loss) for z in (*margins, theirs))
    ratio, goal = (ours - best) / (theirs - best), 1 if sp.issparse(X) else 0.8
    report(
        "Stream | Loss | Batch optimum | fastgd | Vowpal Wabbit | Excess ÷ theirs | Goal",
        f"{name}, {shape(X)} | {loss} | {best:.4g} | {ours:.4g} | {theirs:.4g} | {ratio:.2f} | {goal}"
        + " **missed**" * (ratio > goal),
    )
