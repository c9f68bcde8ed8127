"""The 13 findings of the UCI heart-disease studies, and the tests that give them.

Limits refuse the impossible, not the unusual. Options stand in the order of UCI's codes.
"""

from predictor.clinical.finding import NO_YES, Finding, Option

TESTS = {
    "blood_tests": "Blood tests",
    "resting_ecg": "Resting ECG",
    "exercise_test": "Exercise test",
    "fluoroscopy": "Fluoroscopy",
    "thallium_scan": "Thallium scan",
}

_FINDINGS = (
    Finding("age", "Age", unit="years", unit_spellings=("y", "yr", "yrs"), minimum=18, maximum=110),
    Finding("sex", "Sex", "category", (Option("female", "Female"), Option("male", "Male"))),
    # UCI's own labels for these four codes run the other way. docs/evidence.md has the grounds.
    Finding(
        "chest_pain",
        "Chest pain",
        "category",
        (
            Option("none", "None", "No pain, or none of the three"),
            Option("non_anginal", "Non-anginal", "One of the three"),
            Option("atypical_angina", "Atypical angina", "Two of the three"),
            Option("typical_angina", "Typical angina", "All three"),
        ),
        hint="Count three features: substernal, provoked by exertion, relieved by rest.",
    ),
    Finding(
        "resting_bp",
        "Resting systolic pressure",
        unit="mmHg",
        unit_spellings=("mm hg",),
        minimum=50,
        maximum=300,
    ),
    Finding("cholesterol", "Total cholesterol", unit="mg/dL", minimum=50, maximum=1000, test="blood_tests"),
    Finding(
        "high_fasting_glucose",
        "High fasting glucose",
        "boolean",
        NO_YES,
        hint="Above 120 mg/dL (6.7 mmol/L).",
        test="blood_tests",
    ),
    Finding(
        "resting_ecg",
        "Resting ECG",
        "category",
        (
            Option("normal", "Normal"),
            Option("st_t_abnormality", "ST-T abnormality"),
            Option("lv_hypertrophy", "LV hypertrophy"),
        ),
        test="resting_ecg",
    ),
    Finding(
        "max_heart_rate",
        "Maximum heart rate",
        unit="beats/min",
        unit_spellings=("bpm", "/min"),
        hint="Achieved in the test, not predicted.",
        minimum=40,
        maximum=250,
        test="exercise_test",
    ),
    Finding("exercise_angina", "Angina on exercise", "boolean", NO_YES, test="exercise_test"),
    Finding(
        "st_depression",
        "ST depression",
        unit="mm",
        hint="With exercise, relative to rest. Enter elevation as a negative number.",
        minimum=-5,
        maximum=10,
        test="exercise_test",
    ),
    Finding(
        "st_slope",
        "ST slope",
        "category",
        (Option("upsloping", "Upsloping"), Option("flat", "Flat"), Option("downsloping", "Downsloping")),
        hint="At peak exercise.",
        test="exercise_test",
    ),
    Finding(
        "vessels",
        "Calcified vessels",
        hint="Major vessels that show calcium on fluoroscopy. Not narrowed vessels on an angiogram.",
        minimum=0,
        maximum=3,
        whole=True,
        test="fluoroscopy",
    ),
    Finding(
        "thallium",
        "Thallium scan",
        "category",
        (
            Option("normal", "Normal"),
            Option("fixed_defect", "Fixed defect"),
            Option("reversible_defect", "Reversible defect"),
        ),
        test="thallium_scan",
    ),
)

KNOWN = {finding.name: finding for finding in _FINDINGS}

UCI_CODES = {
    "sex": (0, 1),
    "chest_pain": (1, 2, 3, 4),
    "high_fasting_glucose": (0, 1),
    "resting_ecg": (0, 1, 2),
    "exercise_angina": (0, 1),
    "st_slope": (1, 2, 3),
    "thallium": (3, 6, 7),
}
