"""AUCAccumulator."""

import pickle

import numpy as np
import pytest
from cases import SCORES, scored

import fastgd


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("weighted", [False, True])
def test_any_batching_and_merging_gives_exactly_the_auc(kind, weighted, rng):
    y, scores = scored(kind, 20_000)
    weights = np.r_[1, 1, rng.lognormal(0, 3, 19_998) * (rng.random(19_998) < 0.9)] if weighted else None
    running, shards = fastgd.AUCAccumulator(), [fastgd.AUCAccumulator() for _ in range(5)]
    ends = [*np.unique(rng.geometric(0.002, 40) + 1), 20_000]
    for start, end in zip([0, *ends], ends, strict=False):
        batch = y[start:end], scores[start:end], weights[start:end] if weighted else None
        running.update(*batch)
        shards[rng.integers(5)].update(*batch)
        if end % 3:
            assert running.compute() == fastgd.auc(
                y[:end], scores[:end], sample_weight=weights[:end] if weighted else None
            )
    total = fastgd.AUCAccumulator()
    for shard in rng.permutation(shards):
        total = pickle.loads(pickle.dumps(total.merge(shard)))
    assert total.compute() == running.compute() == fastgd.auc(y, scores, sample_weight=weights)
    assert running.merge(running).compute() == total.compute()


def test_memory_follows_the_distinct_scores(rng):
    total = fastgd.AUCAccumulator()
    for _ in range(300):
        total.update(rng.integers(0, 2, 1000), rng.integers(0, 50, 1000))
    assert len(pickle.dumps(total)) < 5000


def test_batches_of_different_dtypes_are_compared_exactly():
    total = fastgd.AUCAccumulator(ties=0)
    total.update([1], np.float32([0.1]))  # just above the float64 0.1
    total.update([0, 0], [0.1, -3])
    total.update([1], [1])
    assert total.compute() == 1
    with pytest.raises(ValueError, match="exactly"):
        total.update([0], [2**60 + 1])
    total = fastgd.AUCAccumulator()
    total.update([0], [2.0**60])
    total.update([1], [2**60 + 1])
    total.update([1], np.uint64([2**64 - 1]))
    assert total.compute() == 1


def test_a_refused_batch_changes_nothing():
    total = fastgd.AUCAccumulator("yes")
    total.update(["no"], [1])
    total.update(["yes"], [0], [0])
    with pytest.warns(fastgd.UndefinedMetricWarning):
        assert np.isnan(total.compute())
    total.update(["yes"], [2])
    for y, scores in [(["yes", "yes"], [0, np.nan]), (["maybe"], [5]), (["yes"], [0, 0])]:
        with pytest.raises(ValueError):
            total.update(y, scores)
    with pytest.raises(ValueError, match="pos_label"):
        total.merge(fastgd.AUCAccumulator())
    assert total.compute() == 1 and repr(total) == "AUCAccumulator(positives=1, negatives=1)"
