"""Defines two made-up patients, for trying the form."""

from predictor.clinical.finding import Value

NORMAL_WORK_UP = "Normal work-up"
EXAMPLES: dict[str, dict[str, Value]] = {
    "Exertional angina": {
        "presentation": "stable",
        "age": 62,
        "sex": "male",
        "chest_pain": "typical_angina",
        "dyspnoea": False,
        "family_history": False,
        "smoking": True,
        "dyslipidaemia": False,
        "hypertension": True,
        "diabetes": False,
        "resting_ecg": "normal",
        "max_heart_rate": 128,
        "exercise_angina": True,
        "st_depression": 1.8,
        "st_slope": "flat",
    },
    NORMAL_WORK_UP: {
        "presentation": "stable",
        "age": 47,
        "sex": "female",
        "chest_pain": "non_anginal",
        "dyspnoea": False,
        "family_history": False,
        "smoking": False,
        "dyslipidaemia": False,
        "hypertension": False,
        "diabetes": False,
        "resting_ecg": "normal",
        "max_heart_rate": 171,
        "exercise_angina": False,
        "st_depression": 0,
        "st_slope": "upsloping",
        "vessels": 0,
        "thallium": "normal",
    },
}
