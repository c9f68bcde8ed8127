from predictor.models import DiagnosticModel, Version
from tests import made_up
from tests.integration.api.conftest import Api
from tests.integration.evaluation.patients import assess

MODEL = "/admin/models/coronary/"
FIRST, SECOND = f"{MODEL}versions/1/", f"{MODEL}versions/2/"
# Published ratios stand in for an excluded test, so a version is clearly worse only without the history too.
STRONGEST = ["age", "sex", "chest_pain", "max_heart_rate", "thallium", "vessels"]


def live_number():
    return DiagnosticModel.objects.get(name="coronary").live_version.number


def test_a_worse_version_goes_live_only_with_a_reason_and_rolls_back_without_one(desk, bundled):
    version = desk.train(bundled, excluded=STRONGEST)
    page = desk.open(SECOND)
    assert "Version 2 Live: version 1" in page.text
    assert f"{version.report['metrics']['auc']:.3f}" in page.text
    assert "(SPECT or thallium) Removed" in page.text
    assert "Worse than the live version On 270 patients that neither was fitted to" in page.text
    assert "Of patients called “unlikely”, those with disease." in page.text
    assert "Give a reason" in desk.send(page, reason="  ").text
    assert live_number() == 1
    assert "Roll back to version 1" in desk.send(page, reason="No scanner here").text
    assert live_number() == 2
    assert "already live" in desk.send(page, reason="From a second tab").text
    assert "No scanner here" in desk.open("/models/coronary/versions/2/").text
    assert "Return to version 2" in desk.post(FIRST).text
    assert live_number() == 1


def test_the_version_page_describes_whom_it_rates_highest_and_lowest(desk):
    text = desk.open(FIRST).text
    assert "(SPECT or thallium) Reversible defect Normal" in text
    assert "Sex Male Female" in text


def test_recalibrating_on_the_page_names_the_new_patients(desk):
    form = desk.open(f"{FIRST}recalibrate/")
    assert "a selected group" in form.text
    assert "Give the prevalence" in desk.send(form, source="stated").text
    typed = {"source": "stated", "prevalence": "0.5", "population": "Our clinic"}
    for _ in range(2):
        assert "Version 2 is recalibrated" in desk.send(form, typed).text
    page = desk.open(SECOND).text
    assert "Our clinic, at a stated prevalence of 0.5%" in page
    assert "The live version's are for other patients" in page


def test_recalibrating_to_the_confirmed_outcomes(desk, clinician):
    assess(clinician, made_up.hospital(40), outcome=str)
    desk.send(desk.open(f"{FIRST}recalibrate/"), source="confirmed")
    assert Version.objects.get(number=2).calibration_dataset.rows == 40


def test_retiring_from_a_stale_page_spares_the_version_that_went_live_since(desk, bundled):
    desk.train(bundled, fitness="cfs")
    desk.post(SECOND)
    assert "nothing was retired" in desk.post(f"{MODEL}retire/", {"version": 1}).text
    retired = desk.post(f"{MODEL}retire/", {"version": 2, "reason": "Under review"}).text
    assert "admin retired it. Under review" in retired
    assert "Bring back version 2" in retired
    assert "already been retired" in desk.post(f"{MODEL}retire/", {"version": 2, "reason": "Other"}).text
    assert "admin retired it. Under review" in desk.open("/admin/").text
    assert "out of service" in desk.open("/").text
    desk.post(SECOND)
    assert live_number() == 2


def test_withdrawal_waits_for_the_live_version_and_names_what_it_erases(desk, clinician):
    dataset = desk.add_dataset(made_up.hospital(80))
    desk.train(dataset, model="coronary")
    assert "On 80 patients that neither was fitted to" in desk.open(SECOND).text
    desk.post(SECOND, {"reason": "Our own patients"})
    address = f"/admin/datasets/{dataset.pk}/withdraw/"
    assert "Not yet: coronary version 2 is live" in desk.open(address).text
    assert "Make another version live first" in desk.post(address, {"understood": "on"}).text
    batch = made_up.as_csv(made_up.hospital(3, 1).drop(columns="outcome"))
    Api(clinician).send_file("batches/", batch, expect=202)
    desk.post(FIRST)
    assert "The results of 1 batch are erased" in desk.open(address).text
    assert "This version can never go live again: coronary version 2." in desk.open(address).text
    assert "Tick the box" in desk.post(address).text
    assert "its cases are erased" in desk.post(address, {"understood": "on"}).text
    assert "to version 2" not in desk.open(MODEL).text
    assert "can never go live again" in desk.post(SECOND).text
    assert live_number() == 1
    for address in ("/models/coronary/versions/2/", f"{SECOND}monitoring/"):
        assert desk.open(address).response.status_code == 200
