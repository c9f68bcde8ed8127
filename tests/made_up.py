"""Made-up hospital files, in the product's own names."""

import numpy as np
import pandas as pd

from predictor.clinical.known import KNOWN


def hospital(rows=300, seed=0):
    """Patients whose findings lean the way that real ones do."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.45

    def number(mean, spread, shift, low, high, decimals=0):
        values = (rng.normal(mean, spread, rows) + shift * ill).clip(low, high).round(decimals)
        return values if decimals else values.astype(int)

    def option(name, lean):
        names = np.array([option.name for option in KNOWN[name].options])
        return names[rng.binomial(len(names) - 1, 0.35 + lean * ill)]

    return pd.DataFrame(
        {
            "age": number(53, 9, 4, 25, 95),
            "sex": option("sex", 0.25),
            "chest_pain": option("chest_pain", 0.35),
            "resting_bp": number(130, 17, 4, 90, 220),
            "cholesterol": number(240, 50, 10, 110, 500),
            "high_fasting_glucose": option("high_fasting_glucose", 0),
            "resting_ecg": option("resting_ecg", 0.1),
            "max_heart_rate": number(158, 20, -18, 70, 205),
            "exercise_angina": option("exercise_angina", 0.3),
            "st_depression": number(0.6, 0.9, 0.8, 0, 6, 1),
            "st_slope": option("st_slope", 0.2),
            "vessels": rng.binomial(3, 0.12 + 0.2 * ill),
            "thallium": option("thallium", 0.3),
            "outcome": np.where(ill, "present", "absent"),
        }
    )


def as_csv(table):
    return table.to_csv(index=False).encode()
