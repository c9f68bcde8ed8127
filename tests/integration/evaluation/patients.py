"""Patients for a version to be tested on, and to assess."""

from predictor.services.versions import serving
from predictor.services.work_ups import predictions, results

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
