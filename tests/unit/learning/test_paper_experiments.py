from dataclasses import replace

import pandas as pd
import pytest

from predictor.clinical import statlog
from predictor.learning.paper import experiments as paper
from predictor.learning.paper.weka_folds import weka_folds
from tests import real_cases
from tests.real_data import real_file


def test_the_folds_are_wekas_own():
    weka = pd.read_csv(real_file("weka/statlog-ibk-predictions.csv"))
    assert weka_folds(statlog.load().outcomes).tolist() == weka["fold"].tolist()


def test_the_bundled_patients_as_numbers_are_ucis_file():
    assert paper.statlog_as_numbers().values.tolist() == real_cases.statlog_numeric().values.tolist()


def test_accuracy_with_k_chosen_by_leave_one_out_is_within_three_rows_of_wekas():
    cases = paper.statlog_as_numbers()
    measured = [paper.accuracy(each, k) for each in (cases, paper.selected(cases)) for k in (1, 2, 3, 4, 5)]
    weka = [75.19, 77.04, 78.15, 78.52, 78.15, 77.78, 78.89, 81.11, 81.48, 81.11]
    assert measured == pytest.approx(weka, abs=301 / 270)


def test_the_flag_scores_100_only_while_it_never_varies():
    seven = paper.selected(paper.statlog_as_numbers())
    assert paper.accuracy(paper.with_flag_as_class(seven), 2) == 100
    values = seven.values.copy()
    values[0, seven.names.index("max_heart_rate")] = 900
    flagged = paper.with_flag_as_class(replace(seven, values=values))
    assert flagged.outcomes.sum() == 1
    assert paper.accuracy(flagged, 2) < 100
