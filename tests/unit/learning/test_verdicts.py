import numpy as np
import pytest
from scipy.special import expit

from predictor.clinical import statlog
from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import BAND_EDGES, CORONARY, CORONARY_CLASSES
from predictor.learning.validation import verdicts
from predictor.learning.validation.evaluation import Scored, evaluate, why_inconclusive_on


def report_on(size, seed=0, true_log_odds=lambda given: given, mean=0):
    """Of a model whose AUC is about 0.85 where it is right."""
    random = np.random.default_rng(seed)
    given = random.normal(mean, 2, size)
    outcomes, risks = (random.random(size) < expit(true_log_odds(given))).astype(int), expit(given)
    cases = Cases((), np.empty((size, 0)), CORONARY_CLASSES, outcomes)
    return evaluate(
        Scored(cases, (), np.column_stack([1 - risks, risks]), np.searchsorted(BAND_EDGES, risks))
    )


@pytest.mark.parametrize("size", [30, 60, 500])
def test_a_sound_model_seldom_fails(size):
    assert np.mean([bool(verdicts.failures(report_on(size, seed), 0.86)) for seed in range(150)]) <= 0.05


@pytest.mark.parametrize(
    ("truth", "said"),
    [
        (lambda given: 0 * given, "no better than chance"),
        (lambda given: given / 4, "much worse than in its validation"),
        (lambda given: given - 1.5, "too high"),
        (lambda given: given + 2, "called “unlikely”"),
    ],
)
def test_each_kind_of_failure_is_named(truth, said):
    assert said in " ".join(verdicts.failures(report_on(600, true_log_odds=truth), 0.86))


def test_where_patients_lack_a_models_findings_its_ranking_is_set_beside_the_guidelines():
    report = report_on(3000, true_log_odds=lambda given: given / 2) | {"missing": {"thallium": 1}}
    assert verdicts.ranking_failures(report, 0.95)
    for guideline_auc, fails in [(report["metrics"]["auc"], False), (0.9, True)]:
        report["guideline"] = {"guideline": {"metrics": {"auc": guideline_auc}}}
        assert bool(verdicts.ranking_failures(report, 0.95)) == fails


def test_a_few_patients_judge_nothing_however_badly_they_went():
    report = report_on(25, true_log_odds=lambda given: -given)
    assert verdicts.failures(report, 0.86) == []
    assert "too few patients" in verdicts.why_inconclusive(report)[0]


@pytest.mark.parametrize(("size", "recorded", "reasons"), [(270, 7, 0), (20, 7, 1), (270, 6, 1), (20, 6, 2)])
def test_patients_are_judged_too_few_or_too_bare_alike_with_and_without_an_evaluation(
    size, recorded, reasons
):
    cases = statlog.load().rows(np.arange(size))
    scored = Scored(cases.columns(cases.names[:recorded]), cases.findings, np.full((size, 2), 0.5))

    found = why_inconclusive_on(scored.cases, scored.used)
    assert found == verdicts.why_inconclusive(evaluate(scored))
    assert len(found) == reasons


def test_a_rare_outcome_is_no_leak_for_its_accuracy():
    report = report_on(20_000, mean=-8)
    assert report["metrics"]["accuracy"] > 0.995
    assert not verdicts.perfect(report)
    assert verdicts.likely_leak(report_on(300, true_log_odds=lambda given: 1e6 * given), CORONARY)
