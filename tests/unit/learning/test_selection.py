from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from predictor.clinical import statlog
from predictor.learning.options import TrainingOptions
from predictor.learning.selection.cfs import CFS
from predictor.learning.selection.search import fitness_of, select
from tests import real_cases
from tests.real_cases import PAPER_SEVEN

SEARCHES = ["pso", "velocity_pso", "genetic"]
NONE_REQUIRED = np.zeros(13, bool)
EVERY_SUBSET = np.array(list(product([False, True], repeat=13)))
OPTIONS = TrainingOptions()


def cfs_of(cases):
    return CFS(cases.values, cases.levels, cases.outcomes)


def named(subset):
    return np.array(statlog.load().names)[subset].tolist()


@pytest.mark.parametrize(
    ("load", "merit"), [(real_cases.statlog_numeric, 0.336281), (statlog.load, 0.316330)]
)
def test_the_best_of_all_subsets_has_wekas_merit_and_grows_into_the_papers_seven(load, merit):
    cfs = cfs_of(load())
    merits = cfs(EVERY_SUBSET)
    best = EVERY_SUBSET[merits.argmax()]
    assert merits.max() == pytest.approx(merit, abs=5e-7)
    assert named(best) == [name for name in PAPER_SEVEN if name != "resting_ecg"]
    assert named(cfs.with_locally_predictive(best)) == PAPER_SEVEN


def test_the_papers_seven_have_wekas_merit():
    cases = real_cases.statlog_numeric()
    assert cfs_of(cases)(np.isin(cases.names, PAPER_SEVEN)[None]) == pytest.approx(0.323529, abs=5e-7)


def test_pso_finds_the_papers_seven_on_at_least_90_of_100_seeds():
    cfs = cfs_of(statlog.load())
    found = [select(cfs, NONE_REQUIRED, replace(OPTIONS, seed=seed)).subsets[0] for seed in range(100)]
    assert sum(named(subset) == PAPER_SEVEN for subset in found) >= 90


def test_pso_with_the_knn_fitness_ends_within_a_point_of_the_exhaustive_optimum():
    cases = statlog.load()
    fitness = fitness_of("knn", cases.values, cases.levels, cases.outcomes, seed=1)
    merits = [select(fitness, NONE_REQUIRED, replace(OPTIONS, seed=seed)).merit for seed in range(10)]
    assert np.mean(merits) >= fitness(EVERY_SUBSET).max() - 0.01


def test_whether_a_finding_was_recorded_earns_it_no_merit():
    outcomes = np.tile([0, 0, 1, 1], 50)
    unrelated = np.tile([0.0, 1, 0, 1], 50)
    unrelated[(outcomes == 1) & (np.arange(200) >= 20)] = np.nan
    assert CFS(unrelated[:, None], np.array([2]), outcomes).relevance == pytest.approx([0])


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_beats_as_many_random_subsets_and_scores_each_subset_once(search):
    wanted, seen = np.arange(40) % 3 == 0, []

    def agreement(subsets):
        seen.extend(map(bytes, subsets))
        return (subsets == wanted).mean(axis=1)

    selection = select(agreement, np.zeros(40, bool), replace(OPTIONS, search=search))
    assert selection.merit >= 39 / 40  # the best of 5,000 random subsets agrees on about 31
    assert len(seen) == len(set(seen)) == selection.evaluations
    best = [generation["best"] for generation in selection.history]
    assert len(best) == 50
    assert best == sorted(best)
    assert all(generation["mean"] <= generation["best"] for generation in selection.history)
    assert len(np.unique(selection.subsets, axis=0)) == 5


@pytest.mark.parametrize("search", SEARCHES)
def test_equal_merit_prefers_fewer_findings_but_keeps_the_required(search):
    required = np.arange(8) == 5
    selection = select(lambda subsets: subsets[:, 2] * 1.0, required, replace(OPTIONS, search=search))
    assert np.flatnonzero(selection.subsets[0]).tolist() == [2, 5]


def test_a_small_v_max_keeps_the_swarm_from_settling():
    cfs = cfs_of(statlog.load())
    slow, fast = (
        select(cfs, NONE_REQUIRED, replace(OPTIONS, search="velocity_pso", v_max=v)) for v in (0.1, 6)
    )
    assert slow.evaluations > 3 * fast.evaluations


def regression_choice(values, outcomes, required):
    fitness = fitness_of("regression", values, np.zeros(values.shape[1], int), outcomes, 1, required=required)
    return set(np.flatnonzero(select(fitness, required, OPTIONS).subsets[0]))


def test_the_regression_fitness_keeps_a_finding_that_matters_only_beside_another():
    random = np.random.default_rng(0)
    outcomes, build = np.arange(2000) % 2, random.normal(size=2000)
    values = np.column_stack([build, outcomes + 2 * build + random.normal(size=2000), np.ones(2000)])
    assert regression_choice(values, outcomes, np.zeros(3, bool)) == {0, 1}
    assert not CFS(values, np.zeros(3, int), outcomes).candidates[0]


def test_a_wide_table_keeps_its_few_useful_findings_and_the_required_one():
    outcomes = np.arange(400) % 2
    values = np.random.default_rng(0).normal(size=(400, 500))
    values[:, [7, 250, 499]] += outcomes[:, None]
    chosen = regression_choice(values, outcomes, np.arange(500) == 300)
    assert chosen >= {7, 250, 300, 499}
    assert len(chosen) < 60


def test_categories_of_many_options_leave_room_for_the_numbers():
    random = np.random.default_rng(0)
    outcomes, levels = np.arange(2000) % 2, np.array([60] * 8 + [0] * 3)
    values = random.normal(size=(2000, 11)) + outcomes[:, None] * np.where(levels, 1, 0.3)
    values[:, :8] = (values[:, :8] * 12 + 24).round().clip(0, 59)
    candidates = fitness_of("regression", values, levels, outcomes, 1).candidates
    assert (candidates[:8].sum(), candidates[8:].sum()) == (6, 3)
