"""Two made-up patients, for trying the form."""

from predictor.clinical.finding import Value

EXAMPLES: dict[str, dict[str, Value]] = {
    "Exertional angina": {
        "age": 62,
        "sex": "male",
        "chest_pain": "typical_angina",
        "resting_ecg": "normal",
        "max_heart_rate": 128,
        "exercise_angina": True,
        "st_depression": 1.8,
        "st_slope": "flat",
    },
    "Normal work-up": {
        "age": 47,
        "sex": "female",
        "chest_pain": "non_anginal",
        "resting_ecg": "normal",
        "max_heart_rate": 171,
        "exercise_angina": False,
        "st_depression": 0.2,
        "st_slope": "upsloping",
        "vessels": 0,
        "thallium": "normal",
    },
}
