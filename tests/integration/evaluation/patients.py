"""Patients for a version to be tested on, and to assess."""

import numpy as np
import pandas as pd

from predictor.services.versions import serving
from predictor.services.work_ups import predictions, results
from tests import made_up, made_up_clinic

OPPOSITE = {"absent": "present", "present": "absent"}
MODEL = "models/coronary/"
V1, V2 = f"{MODEL}versions/1/", f"{MODEL}versions/2/"


def assess(user, table, outcome=str, **more):
    """Each row becomes a work-up. `outcome` turns the row's into the one that is recorded, if any."""
    model, made = serving.live("coronary"), []
    for patient in table.to_dict("records"):
        confirmed = outcome(patient.pop("outcome"))
        findings = {name: {"yes": True, "no": False}.get(value, value) for name, value in patient.items()}
        made.append(predictions.assess(user=user, model=model, findings=findings, **more))
        if confirmed:
            results.record(user=user, work_up=made[-1].work_up, outcome=confirmed)
    return made


def run_test(api, table, version=V1):
    dataset = api.add_dataset(table, accept_proposals=True)
    return api.call("post", f"{version}tests/", {"dataset": dataset["id"]}, expect=202)


def alerts(api):
    found = api.call("get", "attention/")["results"]
    return {alert["code"]: alert for alert in found if alert["code"] != "no_worker"}


def untested(user, table, **more):
    return assess(user, table, outcome=lambda _: None, **more)


def unrelated(rows):
    """Patients whose outcomes have nothing to do with their findings."""
    table = made_up.hospital(rows)
    return table.assign(outcome=np.random.default_rng(1).permutation(table["outcome"]))


def registry(size, seed=0):
    """The export of a clinic that tests few of its patients. The others have no outcome."""
    everyone, tested = made_up_clinic.clinic(size, seed, **made_up_clinic.SICKER_WITH_A_MARKER)
    columns = zip(everyone.findings, everyone.values.round(3).T.tolist(), strict=True)
    table = pd.DataFrame({finding.name: list(map(finding.decode, codes)) for finding, codes in columns})
    return table.assign(outcome=np.where(tested, np.take(everyone.classes, everyone.outcomes), ""))
