"""The coronary vote: it never runs backwards, it is a vote, and it is accurate."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical import statlog
from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.learning import recalibration
from predictor.learning.knn import monotone_vote
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from tests import real_cases
from tests.benchmarks import accuracy

NINE = statlog.load().columns(real_cases.BUNDLED_NINE)
ROUNDING = 1e-12


def fit(cases, subsets=None):
    options = TrainingOptions(classifier="case_knn" if subsets is None else "ensemble")
    return Classifier.fit(cases, options, subsets, directed=True)


@pytest.fixture(scope="module")
def model():
    return fit(NINE)


def patient(**findings):
    return np.array([finding.encode(findings.get(finding.name)) for finding in NINE.findings])


def worst_reversal(model, patients):
    """The most that an estimate falls when one finding gets worse."""
    worst = 0
    for at, finding in enumerate(model.cases.findings):
        if not finding.direction:
            continue
        if finding.options:
            codes = np.arange(len(finding.options))
            pairs = [(a, b) for a, b in permutations(codes, 2) if finding.severity[a] < finding.severity[b]]
        else:
            codes = np.linspace(finding.minimum, finding.maximum, 25)[:: finding.direction]
            pairs = [(step, step + 1) for step in range(24)]
        changed = np.tile(patients, (len(codes), 1, 1))
        changed[:, :, at] = codes[:, None]
        risks = model.probabilities(changed.reshape(-1, patients.shape[1]))[:, 1].reshape(len(codes), -1)
        worst = max(worst, *((risks[better] - risks[worse]).max() for better, worse in pairs))
    return worst


def any_hospital(random, findings, rows, gaps):
    columns = [
        random.integers(len(finding.options), size=rows)
        if finding.options
        else finding.minimum
        + (finding.maximum - finding.minimum) * random.beta(*random.uniform(0.2, 4, 2), rows)
        for finding in findings
    ]
    values = np.column_stack(columns).astype(float)
    return np.where(random.random(values.shape) < gaps * random.random(len(findings)), np.nan, values)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([2, 20, 100, 1000]),
    width=st.integers(1, len(KNOWN)),
    gaps=st.sampled_from([0, 0.3, 1]),
    link=st.sampled_from([np.positive, np.negative, np.abs, np.sin]),
    noise=st.sampled_from([0, 1, 100]),
    prevalence=st.sampled_from([0, 0.03, 0.5, 0.9]),
    ensemble=st.booleans(),
)
def test_no_hospitals_data_makes_it_run_backwards(seed, rows, width, gaps, link, noise, prevalence, ensemble):
    random = np.random.default_rng(seed)
    findings = (
        *random.permutation(list(KNOWN.values()))[:width],
        Finding("own", "Own", minimum=0, maximum=9),
    )
    values = any_hospital(random, findings, rows, gaps)
    ranks = values.argsort(axis=0).argsort(axis=0) / rows - 0.5
    risk = link(3 * ranks @ random.normal(1, 1, len(findings))) + noise * random.normal(size=rows)
    cases = Cases(findings, values, CORONARY_CLASSES, (risk > np.quantile(risk, 1 - prevalence)).astype(int))
    model = fit(cases, random.random((4, len(findings))) < 0.6 if ensemble else None)
    model = model.recalibrated(recalibration.Calibration(random.normal(), random.uniform(0.1, 3)))
    patients = any_hospital(random, findings, 12, 1)

    assert worst_reversal(model, patients) <= ROUNDING
    scores = model.score(patients)
    assert ((scores.low <= scores.probabilities) & (scores.probabilities <= scores.high)).all()


def test_on_statlog_no_pattern_of_missing_findings_has_a_reversal_and_the_nearest_vote_has(model):
    hidden = np.array(list(product([0, np.nan], repeat=9)))
    patients = NINE.values[np.arange(1024) % 270] + np.tile(hidden, (2, 1))

    assert worst_reversal(model, patients) <= ROUNDING
    assert worst_reversal(Classifier.fit(NINE, TrainingOptions()), patients[:50]) > 0.01


def test_every_case_votes_and_the_shares_shown_add_up_to_the_vote():
    cases = NINE.rows(np.arange(50))
    small = fit(cases)

    for values in NINE.values[100:120] + np.where(np.eye(20, 9), np.nan, 0):
        evidence = small.assess(values)
        shares = np.bincount(cases.outcomes[evidence.cases], evidence.weights)
        assert (evidence.weights > 0).sum() == 50
        assert shares == pytest.approx(evidence.weighted_vote, abs=0.02)


def test_a_vote_counted_on_a_sample_is_close_to_the_whole_one(monkeypatch):
    cases = NINE.rows(np.random.default_rng(0).integers(270, size=20_000))
    whole = fit(cases).assess(NINE.values[0])
    monkeypatch.setattr(monotone_vote, "MOST_VOTERS", 5000)

    sampled = fit(cases).assess(NINE.values[0])

    assert sampled.scores.probabilities == pytest.approx(whole.scores.probabilities, abs=0.02)
    assert sampled.weights == pytest.approx(whole.weights, rel=0.15)


def test_the_nearest_cases_look_like_the_patient(model):
    others = np.array([model.assess(values).cases[1:6] for values in NINE.values])
    apart = np.abs(NINE.values[others] - NINE.values[:, None]).mean(axis=(0, 1))
    by_chance = np.abs(NINE.values[:, None] - NINE.values).mean(axis=(0, 1))

    assert (apart < 0.7 * by_chance).all()


def test_an_abnormal_finding_is_never_below_its_normal_value(model):
    for values in NINE.values[:60] + np.where(np.eye(60, 9), np.nan, 0):
        evidence = model.assess(values)
        for at, finding in enumerate(NINE.findings):
            normal = np.where(np.arange(9) == at, finding.encode(finding.normal), values)
            if np.isnan(values[at] + normal[at]):
                assert np.isnan(evidence.at_normal[at]).all()
            else:
                assert np.array_equal(evidence.at_normal[at], model.probabilities(normal[None])[0])
                assert evidence.at_normal[at, 1] <= evidence.scores.probabilities[0, 1]


def test_st_elevation_is_scored_as_a_level_segment_even_where_stored_cases_have_it():
    values = NINE.values.copy()
    values[::5, 6] = -2
    elevated, level = (patient(chest_pain="typical_angina", st_depression=mm) for mm in (-2, 0))

    assert np.array_equal(*fit(replace(NINE, values=values)).probabilities(np.array([elevated, level])))


def test_a_calcium_score_of_3000_is_worse_than_one_of_200():
    random = np.random.default_rng(0)
    calcium = np.where(random.random(600) < 0.7, 0, random.lognormal(4.5, 1.8, 600).clip(max=20_000))
    outcomes = (random.random(600) < 1 / (1 + np.exp(3 - 0.55 * np.log1p(calcium)))).astype(int)
    cases = Cases((KNOWN["calcium_score"],), calcium[:, None], CORONARY_CLASSES, outcomes)

    assert (np.diff(fit(cases).probabilities(np.array([[0.0], [50], [200], [3000]]))[:, 1]) > 0.1).all()


def test_on_statlog_it_does_as_well_as_logistic_regression():
    ours, theirs = (
        accuracy.repeated(NINE, each) for each in (accuracy.vote_alone, accuracy.logistic_on_recorded)
    )

    assert max(0.9, theirs["auc"]) <= ours["auc"] < 0.92
    assert ours["brier"] <= min(0.119, theirs["brier"])
