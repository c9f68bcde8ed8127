import numpy as np
import pytest

from predictor.clinical import statlog
from predictor.clinical.finding import Finding, Option
from predictor.learning.validation import drift

CASES = statlog.load()
AGE, THALLIUM = CASES.names.index("age"), CASES.names.index("thallium")


def flagged(training, seen, findings=CASES.findings):
    found = drift.measure(findings, training, seen)
    return {finding.name for finding, each in zip(findings, found, strict=True) if each["level"] != "stable"}


def drawn(random, size):
    return CASES.values[random.integers(len(CASES), size=size)]


@pytest.mark.parametrize("size", [30, 50, 200, 2000])
@pytest.mark.parametrize("training_is_a_sample_too", [False, True])
def test_patients_like_the_training_cases_raise_any_flag_at_most_5_times_in_100(
    size, training_is_a_sample_too
):
    random = np.random.default_rng(size)
    trainings = (drawn(random, 270) if training_is_a_sample_too else CASES.values for _ in range(200))
    assert np.mean([bool(flagged(training, drawn(random, size))) for training in trainings]) <= 0.05


@pytest.mark.parametrize(("training", "size"), [(100, 30), (5000, 30), (100, 100)])
def test_many_rare_options_raise_no_more_false_flags(training, size):
    random, shares = np.random.default_rng(0), 0.85 ** np.arange(30)
    findings = [
        Finding(str(at), "", "category", tuple(Option(str(n), "") for n in range(30))) for at in range(5)
    ]

    def sample(rows):
        return random.choice(30, (rows, 5), p=shares / shares.sum()).astype(float)

    assert np.mean([bool(flagged(sample(training), sample(size), findings)) for _ in range(200)]) <= 0.05


@pytest.mark.parametrize(("size", "years", "least"), [(30, 10, 0.8), (50, 10, 0.95), (500, 5, 0.99)])
def test_older_patients_are_found(size, years, least):
    random, older = np.random.default_rng(0), years * (np.arange(13) == AGE)
    assert np.mean(["age" in flagged(CASES.values, drawn(random, size) + older) for _ in range(100)]) >= least


def test_a_shift_into_a_rare_option_is_found():
    seen = drawn(np.random.default_rng(0), 40)
    seen[:20, THALLIUM] = 1
    assert flagged(CASES.values, seen) == {"thallium"}
