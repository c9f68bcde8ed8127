from itertools import cycle, islice
from statistics import median

import pytest

from predictor.clinical.known import KNOWN
from predictor.tables.export import template
from predictor.tables.formats.files import read_table
from predictor.tables.problems import Refusal
from predictor.tables.review.answers import Answers, InvalidAnswers
from tests.unit.tables.samples import (
    accepted,
    as_csv,
    column_of,
    decoded,
    patients,
    questions,
    recoded,
    renamed,
    review,
    reviewed,
    rows_of,
    table_of,
    with_cells,
)

CLEAN = patients()
ILL = CLEAN["outcome"].count("present")
READING = reviewed(CLEAN)
STORED = [("last year", READING.cases())]
PAIN = [option.name for option in KNOWN["chest_pain"].options]
LITERAL = dict(zip(PAIN, ["ASY", "NAP", "ATA", "TA"], strict=True))
AS_UCI = dict(zip(PAIN, ["TA", "ATA", "NAP", "ASY"], strict=True))
INVERTED = recoded(CLEAN, "outcome", {"absent": 1, "present": 0})


def test_a_filled_in_template_raises_no_question():
    header = template().decode().strip().split(",")
    rows = rows_of({name: CLEAN.get(name, [""] * 200) for name in header})[1:]
    reading = review(read_table(template() + as_csv(rows)), Answers(coronary=True))
    cases = reading.cases()
    assert reading.counts == {"absent": 200 - ILL, "present": ILL}
    assert all(finding == KNOWN[finding.name] for finding in cases.findings)
    assert decoded(cases, "chest_pain") == CLEAN["chest_pain"]


@pytest.mark.parametrize(
    ("name", "header", "codes"),
    [
        ("sex", "Gender", {"female": "F", "male": "m"}),
        ("sex", "Geschlecht", {"female": "weiblich", "male": "männlich"}),
        ("sex", "Sex (1=male, 2=female)", {"female": 2, "male": 1}),
        ("sex", "Sex\uff081=male, 2=female\uff09", {"female": 2, "male": 1}),
        ("sex", "female", {"female": 1, "male": 0}),
        ("exercise_angina", "Exercise angina Y/N", {"no": "N", "yes": "Y"}),
        ("exercise_angina", "exang", {"no": "nein", "yes": "JA"}),
        ("exercise_angina", "ExAng?", {"no": False, "yes": True}),
        (
            "chest_pain",
            "CP",
            dict(zip(PAIN, ["None", "Non-anginal", "Atypical", "Typical angina"], strict=True)),
        ),
        ("exercise_angina", "exang", {"no": "Unchecked", "yes": "Checked"}),
        ("exercise_angina", "exang", {"no": "F", "yes": "T"}),
    ],
)
def test_usual_names_and_words_read_as_the_products_own(name, header, codes):
    reading = reviewed(renamed(recoded(CLEAN, name, codes), **{name: header}))
    assert reading.ready
    assert reading.fingerprint == READING.fingerprint


def test_codes_are_asked_about_with_counts_and_disease_rates():
    columns = recoded(CLEAN, "sex", {"female": 2, "male": 1})
    reading = reviewed(columns)
    men = [outcome for sex, outcome in zip(CLEAN["sex"], CLEAN["outcome"], strict=True) if sex == "male"]
    first = questions(reading)["meaning.sex:sex"].values[0]
    assert (first.value, first.count, first.rate) == (
        "1",
        len(men),
        round(men.count("present") / len(men), 4),
    )
    with pytest.raises(Refusal, match="does not explain"):
        reading.cases()
    assert not accepted(columns).ready  # only UCI's codes are ever proposed
    answered = accepted(columns, replies={"meaning.sex:sex": {"1": "male", "2": "female"}})
    assert decoded(answered.cases(), "sex") == CLEAN["sex"]
    assert [question.answer for question in answered.answered] == [{"1": "male", "2": "female"}]


def test_a_partial_reply_leaves_the_question_open():
    columns = recoded(CLEAN, "sex", {"female": 0, "male": 1})
    assert not reviewed(columns, replies={"meaning.sex:sex": {"0": "female"}}).ready


def test_no_coding_is_proposed_against_the_data():
    columns = recoded(CLEAN, "chest_pain", dict(zip(PAIN, [4, 3, 2, 1], strict=True)))
    assert questions(reviewed(columns))["meaning.chest_pain:chest_pain"].proposed is None


def test_codes_are_proposed_from_patients_who_are_already_stored():
    columns = recoded(CLEAN, "chest_pain", dict(zip(PAIN, [3, 1, 2, 0], strict=True)))
    columns = recoded(columns, "outcome", {"absent": 1, "present": 2})
    assert list(questions(reviewed(columns, STORED))) == ["classes:outcome", "meaning.chest_pain:chest_pain"]
    reading = accepted(columns, STORED)
    assert reading.fingerprint == READING.fingerprint
    assert reading.to_json()["overlaps"] == [{"dataset": "last year", "rows": 200}]


@pytest.mark.parametrize("words", [LITERAL, AS_UCI], ids=["meant literally", "as UCI has them"])
def test_asymptomatic_is_questioned_and_the_disease_rates_propose_its_reading(words):
    columns = recoded(CLEAN, "chest_pain", words)
    assert "two readings" in questions(reviewed(columns))["meaning.chest_pain:chest_pain"].message
    assert decoded(accepted(columns).cases(), "chest_pain") == CLEAN["chest_pain"]
    assert decoded(accepted(columns, STORED).cases(), "chest_pain") == CLEAN["chest_pain"]


def test_an_outcome_that_runs_against_the_findings_is_questioned():
    reading = reviewed(INVERTED)
    assert "inverted" in questions(reading)["classes:outcome"].message
    assert reading.counts == {"0": ILL, "1": 200 - ILL}
    assert accepted(INVERTED).fingerprint == READING.fingerprint


def test_a_finding_that_runs_against_the_outcome_is_questioned():
    columns = recoded(CLEAN, "exercise_angina", {"no": 1, "yes": 0})
    assert list(questions(accepted(columns))) == ["meaning.exercise_angina:exercise_angina"]
    said = {"exercise_angina": {"values": {"1": "no", "0": "yes"}}}
    assert accepted(columns, columns=said).fingerprint == READING.fingerprint


def test_last_months_answers_fit_a_file_with_the_same_columns():
    def month(seed, stray):
        return with_cells(recoded(patients(seed=seed), "sex", {"female": 2, "male": 1}), "sex", stray)

    replies = {"meaning.sex:sex": {"1": "male", "2": "female"}}
    last, table = accepted(month(1, {5: 9}), replies=replies), table_of(month(2, {}))
    assert last.signature == table.signature
    assert review(table, Answers(), earlier=[last]).ready


def test_last_months_answers_are_challenged_when_the_coding_has_changed():
    table = table_of(recoded(patients(seed=2), "outcome", {"absent": 0, "present": 1}))
    earlier = [accepted(INVERTED)]
    assert list(questions(review(table, Answers(), earlier=earlier))) == ["overrule:outcome"]
    overruled = review(table, Answers(replies={"overrule:outcome": "keep"}), earlier=earlier)
    assert overruled.ready
    assert not review(table, Answers(), earlier=[overruled]).ready


@pytest.mark.parametrize(
    ("name", "mild", "severe"), [("outcome", "absent", "present"), ("exercise_angina", "no", "yes")]
)
def test_backwards_meanings_are_challenged_though_stored_patients_confirm_other_values(name, mild, severe):
    new = patients(600, seed=3)
    columns = {each: CLEAN[each][:60] + new[each] for each in CLEAN}
    columns[name] = [str(int(cell == severe) + 2 * (row >= 60)) for row, cell in enumerate(columns[name])]
    said = {name: {"values": {"0": mild, "1": severe, "2": severe, "3": mild}}}
    assert f"overrule:{name}" in questions(reviewed(columns, STORED, coronary=True, columns=said))


def test_grades_of_narrowing_become_two_classes_only_for_a_coronary_outcome():
    grades = [0 if outcome == "absent" else 1 + row % 3 for row, outcome in enumerate(CLEAN["outcome"])]
    columns = {**CLEAN, "outcome": grades}
    assert accepted(columns, coronary=True).fingerprint == READING.fingerprint
    assert reviewed(columns, coronary=False).cases().classes == ("0", "1", "2", "3")


def test_other_words_are_classes_unless_the_outcome_is_coronary():
    columns = {**CLEAN, "outcome": ["Stent" if row % 4 == 1 else "Tablets" for row in range(200)]}
    assert reviewed(columns, coronary=False).cases().classes == ("Tablets", "Stent")
    assert questions(reviewed(columns, coronary=True))["classes:outcome"].proposed is None


def test_rows_without_an_outcome_are_left_out_only_once_that_is_agreed():
    columns = with_cells(CLEAN, "outcome", {3: "", 9: "?"})
    question = questions(reviewed(columns, coronary=False))["unlabelled:outcome"]
    assert ([choice.value for choice in question.choices], question.proposed) == (["leave_out"], "leave_out")
    assert not reviewed(columns, coronary=False, replies={"unlabelled:outcome": "keep"}).ready
    reading = reviewed(columns, coronary=True, replies={"unlabelled:outcome": "leave_out"})
    assert (len(reading.cases()), len(reading.cases().untested)) == (198, 0)
    assert "lines 3 and 9" in reading.notes[-1].message


@pytest.mark.parametrize("cell", ["", "not done", "pending"])
def test_a_coronary_file_keeps_its_rows_without_an_outcome_as_untested(cell):
    reading = accepted(with_cells(CLEAN, "outcome", {3: cell, 9: cell}), coronary=True)
    assert (reading.rows, reading.untested, sum(reading.counts.values())) == (198, 2, 198)
    assert reading.cases().untested.tolist() == READING.cases().values[[1, 7]].tolist()


def test_a_returning_patients_row_with_an_outcome_is_the_one_that_is_kept():
    columns = {"MRN": [f"A{row % 190}" for row in range(200)], **CLEAN}
    reading = accepted(with_cells(columns, "outcome", dict.fromkeys(range(2, 22), "")), coronary=True)
    assert (reading.rows, reading.untested) == (180, 10)


def cad_rads(absent, present):
    pairs = enumerate(CLEAN["outcome"])
    return [(absent if outcome == "absent" else present)[row % 3] for row, outcome in pairs]


HISTORY = {name: CLEAN[name] for name in ("age", "sex", "chest_pain", "cholesterol")}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("CAD-RADS", cad_rads([0, 1, 2], [3, 4, 5])),
        ("cadrads_score", cad_rads([0, 2, 2], ["3/S", "4A", "4b"])),
        ("CT result", cad_rads(["CAD-RADS 0", "CAD-RADS 1/P1", "CAD-RADS 2"], ["CAD-RADS 3"] * 3)),
    ],
)
def test_cad_rads_is_disease_from_grade_3(header, cells):
    assert accepted({header: cells, **HISTORY}).counts == {"absent": 200 - ILL, "present": ILL}


def test_cad_rads_n_is_no_outcome_and_grade_2_as_disease_is_challenged():
    columns = with_cells(
        {"CAD-RADS": cad_rads([0, 1, 2], [3, 4, 5]), **HISTORY}, "CAD-RADS", {2: "N", 3: "2/N"}
    )
    assert accepted(columns).untested == 2
    asked = accepted(columns, replies={"classes:CAD-RADS": {"2": "present"}})
    assert "overrule:CAD-RADS" in questions(asked)


def test_cad_rads_is_never_a_finding_of_a_coronary_model():
    columns = {"CAD-RADS": [row % 6 for row in range(200)], **CLEAN}
    insisted = {"CAD-RADS": {"role": "feature"}}
    assert "cad_rads" not in accepted(columns, coronary=True, columns=insisted).cases().names
    assert "cad_rads" in accepted(columns, coronary=False).cases().names


@pytest.mark.parametrize(("header", "present"), [("outcome", [3, 4, 5]), ("Stenosis grade", [3, 3, 4])])
def test_where_disease_begins_on_an_unknown_scale_is_never_proposed(header, present):
    columns = {**HISTORY, header: cad_rads([0, 1, 2], present)}
    assert questions(accepted(columns, coronary=True))[f"classes:{header}"].proposed is None


def test_long_labels_are_proposed_as_the_options_that_they_begin_with():
    labels = ["Normal", "ST-T abnormality (T inversion)", "Left ventricular hypertrophy by Estes"]
    names = [option.name for option in KNOWN["resting_ecg"].options]
    columns = recoded(CLEAN, "resting_ecg", dict(zip(names, labels, strict=True)))
    columns = renamed(columns, resting_ecg="restecg")
    assert list(questions(reviewed(columns))) == ["meaning.resting_ecg:restecg"]
    assert accepted(columns).fingerprint == READING.fingerprint


def test_other_words_under_a_findings_header_raise_the_question_of_what_it_is():
    table = table_of(
        {**HISTORY, "ECG": ["Fine", "Strain pattern"] * 99 + ["Big"] * 2, "outcome": CLEAN["outcome"]}
    )
    assert questions(review(table, Answers()))["identity:ECG"].proposed is None
    replies = {"identity:ECG": "finding", "keep": {"ECG": "feature"}}  # the page sends both at once
    assert "meaning.resting_ecg:ECG" in questions(review(table, Answers(replies=replies)))


def test_one_outcome_is_not_enough():
    assert "two different outcomes" in reviewed({**CLEAN, "outcome": ["yes"] * 200}).problems[0].message


def test_the_admin_can_say_which_finding_a_column_is():
    columns = renamed(CLEAN, max_heart_rate="heartRate")
    assert column_of(reviewed(columns), "heartRate").finding == "ordinary"
    assert (
        reviewed(columns, columns={"heartRate": {"finding": "max_heart_rate"}}).fingerprint
        == READING.fingerprint
    )


@pytest.mark.parametrize(
    ("answers", "field"),
    [
        ({"lable": "x"}, "lable"),
        ({"coronary": "yes"}, "coronary"),
        ({"label": "nothing"}, "label"),
        ({"columns": {"nothing": {}}}, "columns.nothing"),
        ({"columns": {"age": {"unit": "kg"}}}, "columns.age.unit"),
        ({"columns": {"sex": {"values": {"male": "boy"}}}}, "columns.sex.values.male"),
        ({"columns": {"age": {"finding": "vessels"}, "sex": {"finding": "vessels"}}}, "columns.sex.finding"),
        ({"replies": {"anything": "yes"}}, "replies.anything"),
        ({"replies": {"classes:outcome": "yes"}}, "replies.classes:outcome"),
        (
            {"coronary": True, "replies": {"classes:outcome": {"absent": "well"}}},
            "replies.classes:outcome.absent",
        ),
    ],
)
def test_faulty_answers_name_their_field(answers, field):
    with pytest.raises(InvalidAnswers) as invalid:
        reviewed(CLEAN, **answers)
    assert invalid.value.field == field


@pytest.mark.parametrize(
    ("header", "absent", "present"),
    [
        ("CAD", "negative", "positive"),
        ("Cath", "Normal", "CAD"),
        ("Normal angiogram", "Yes", "No"),
        ("target", 0, 1),
    ],
)
def test_which_value_is_disease_is_always_asked_and_only_the_data_propose_it(header, absent, present):
    columns = renamed(recoded(CLEAN, "outcome", {"absent": absent, "present": present}), outcome=header)
    question = questions(reviewed(columns, coronary=True))[f"classes:{header}"]
    assert question.proposed == {str(absent): "absent", str(present): "present"}
    ill = next(each for each in question.values if each.value == str(present))
    ages = [age for age, outcome in zip(CLEAN["age"], CLEAN["outcome"], strict=True) if outcome == "present"]
    assert (ill.count, ill.median_age) == (ILL, median(ages))
    assert "Typical angina in" in ill.evidence

    unknown = {"Lab": CLEAN["max_heart_rate"], header: columns[header]}
    assert list(questions(accepted(unknown, coronary=True))) == [f"classes:{header}"]


def test_no_code_is_proposed_from_an_outcome_that_is_not_coronary():
    columns = renamed(recoded(CLEAN, "sex", {"female": 0, "male": 1}), outcome="heart_failure")
    for stated in ({}, {"coronary": False}):
        assert (
            questions(reviewed(columns, label="heart_failure", **stated))["meaning.sex:sex"].proposed is None
        )


def test_a_code_with_the_most_disease_is_never_proposed_as_the_mildest():
    columns = recoded(CLEAN, "chest_pain", dict(zip(PAIN, [1, 2, 3, 0], strict=True)))
    assert questions(reviewed(columns, coronary=True))["meaning.chest_pain:chest_pain"].proposed is None


@pytest.mark.parametrize(
    ("name", "header", "codes"),
    [
        ("exercise_angina", "exercise_angina", {"no": "T", "yes": "Y"}),
        ("exercise_angina", "exercise_angina", {"no": 1, "yes": 2}),
        ("sex", "Sexo", {"female": "M", "male": "H"}),
    ],
)
def test_a_word_that_the_other_values_put_in_doubt_is_asked_about(name, header, codes):
    columns = renamed(recoded(CLEAN, name, codes), **{name: header})
    assert list(questions(reviewed(columns))) == [f"meaning.{name}:{header}"]


def test_a_word_is_never_proposed_as_one_that_it_only_resembles():
    columns = with_cells(CLEAN, "resting_ecg", dict.fromkeys(range(2, 25), "abnormal"))
    assert questions(reviewed(columns))["meaning.resting_ecg:resting_ecg"].proposed is None


def test_one_misspelt_word_is_the_only_value_that_is_asked_about():
    columns = with_cells(CLEAN, "chest_pain", {2: "typcial"})
    (question,) = accepted(columns).questions
    assert [each.value for each in question.values] == ["typcial"]
    answered = accepted(columns, replies={question.id: {"typcial": CLEAN["chest_pain"][0]}})
    assert answered.fingerprint == READING.fingerprint
    assert accepted(columns, earlier=[answered]).ready


def test_a_cross_beside_a_tick_is_never_read_as_yes():
    columns = recoded(CLEAN, "exercise_angina", {"no": "x", "yes": "✓"})
    assert list(questions(accepted(columns))) == ["meaning.exercise_angina:exercise_angina"]


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("exercise_angina", {"no": "no", "yes": "yes"}),
        ("exercise_angina", {"no": 1, "yes": 2}),
        ("outcome", {"absent": 0, "present": 1}),
    ],
)
def test_a_marker_for_not_recorded_is_not_filled_in_from_stored_patients(name, codes):
    lines = [line for line, each in enumerate(CLEAN[name], 2) if each == list(codes)[1]][:3]
    reading = accepted(with_cells(recoded(CLEAN, name, codes), name, dict.fromkeys(lines, -9)), STORED)
    entries = (*reading.codebook.entries, reading.codebook.outcome)
    assert next(each for each in entries if each.name == name).meanings["-9"] == "missing"


@pytest.mark.parametrize("stored", [STORED, []], ids=["with stored patients", "without"])
@pytest.mark.parametrize("nines", [9, 99])
@pytest.mark.parametrize(
    ("name", "mild", "severe"), [("outcome", "absent", "present"), ("exercise_angina", "no", "yes")]
)
def test_nines_beside_small_codes_are_proposed_as_not_recorded(name, mild, severe, nines, stored):
    lines = [line for line, each in enumerate(CLEAN[name], 2) if each == severe][:3]
    columns = with_cells(recoded(CLEAN, name, {mild: 0, severe: 1}), name, dict.fromkeys(lines, nines))
    (question,) = reviewed(columns, stored, coronary=True).questions
    assert question.proposed == {"0": mild, "1": severe, str(nines): "missing"}


def test_a_narrowing_of_99_per_cent_is_disease():
    percent = [
        (0, 30, 70, 99)[2 * (each == "present") + row % 2] for row, each in enumerate(CLEAN["outcome"])
    ]
    assert accepted({**CLEAN, "outcome": percent}, coronary=True).fingerprint == READING.fingerprint


def test_a_rare_second_code_is_never_proposed_as_not_recorded():
    columns = {"diabetes": [0] * 191 + [2] * 9, **CLEAN}
    assert questions(reviewed(columns))["meaning.diabetes:diabetes"].proposed is None


def presenting(*words):
    return {"Clinical presentation": list(islice(cycle(words), 200)), **CLEAN}


def test_acute_presentations_are_read_as_unstable_and_a_note_counts_them():
    reading = reviewed(presenting("Stable angina", "Stable angina", "NSTEMI", "ACS"), coronary=True)
    assert decoded(reading.cases(), "presentation") == ["stable", "stable", "unstable", "unstable"] * 50
    assert [note.column for note in reading.notes if "100 rows" in note.message] == ["Clinical presentation"]


@pytest.mark.parametrize("words", [("Elective", "Urgent", "ACS"), (1, 2, 3, 4), ("stable",) * 40 + ("MI",)])
def test_no_proposal_lets_an_unexplained_presentation_count_as_stable(words):
    assert [each.column for each in accepted(presenting(*words)).questions] == ["Clinical presentation"]


def test_a_presentation_that_goes_with_the_outcome_is_not_left_out_as_a_leak():
    words = ["unstable" if each == "present" else "stable" for each in CLEAN["outcome"]]
    assert "presentation" in accepted(presenting(*words)).cases().names


def test_the_label_is_found_in_any_case():
    assert reviewed(renamed(CLEAN, outcome="Outcome"), label="outcome").label == "Outcome"
