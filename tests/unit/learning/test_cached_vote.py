from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import expit

from predictor.learning.knn import cached_vote
from tests.pathway import bundled


@pytest.mark.parametrize("room", [1, 7, 1024])
def test_it_gives_the_classifiers_own_vote_whatever_it_has_room_to_remember(room, monkeypatch):
    monkeypatch.setattr(cached_vote, "MOST_PATTERNS", room)
    model = bundled("cases").classifier
    gaps = np.random.default_rng(0).random(model.cases.values.shape) < 0.3
    patients, vote = np.where(gaps, np.nan, model.cases.values), cached_vote.CachedVote(model.rule)
    expected = model.score(patients)

    with ThreadPoolExecutor(4) as pool:
        in_parts = np.concatenate(list(pool.map(vote, np.array_split(patients, 60))))

    for log_odds, margin, sampling_margin in (in_parts.T, vote(patients).T):
        assert expit(log_odds) == pytest.approx(expected.probabilities[:, 1], abs=1e-5)
        assert expit(log_odds + margin) == pytest.approx(expected.high[:, 1], abs=1e-5)
        assert (sampling_margin <= margin).all()
