"""Whether the first test suggested improves the Brier score more than one chosen at random.

Vessels and thallium are hidden from each Statlog patient inside cross-validation, and one is then revealed.
"""

import numpy as np

from predictor.clinical import statlog
from predictor.learning.folds import duplicate_groups, stratified_folds
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from tests.benchmarks import timing
from tests.real_cases import BUNDLED_NINE

REPEATS = 5


def squared_errors():
    """By patient, averaged over the repeats: with neither test, with the first suggested, with the other."""
    cases = statlog.load().columns(BUNDLED_NINE)
    hidden = np.where(np.isin(cases.names, ["vessels", "thallium"]), np.nan, cases.values)
    risks = np.empty((REPEATS, 3, len(cases)))
    for repeat in range(REPEATS):
        folds = stratified_folds(cases.outcomes, duplicate_groups(cases.values), 10, repeat)
        for fold in range(10):
            model = Classifier.fit(cases.rows(folds != fold), TrainingOptions(), directed=True)
            for row in np.flatnonzero(folds == fold):
                stages = np.tile(hidden[row], (3, 1))
                for stage, test in zip(stages[1:], model.assess(hidden[row]).next_tests, strict=True):
                    stage[test.findings] = cases.values[row, test.findings]
                risks[repeat, :, row] = model.probabilities(stages)[:, 1]
    return ((risks - cases.outcomes) ** 2).mean(axis=0)


def main():
    neither, first, other = squared_errors()
    random = (first + other) / 2
    gain = random - first
    margin = 1.96 * gain.std(ddof=1) / np.sqrt(len(gain))
    timing.row("Brier score without vessels or thallium", f"{neither.mean():.4f}")
    timing.row("After one of the two tests, chosen at random", f"{random.mean():.4f}")
    figure = f"{first.mean():.4f}: a gain of {gain.mean():.4f} ± {margin:.4f}"
    timing.row("After the first test suggested", figure, "below random", gain.mean() > 0)


if __name__ == "__main__":
    main()
