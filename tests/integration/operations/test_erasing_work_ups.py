"""An admin, or the retention period, erases a work-up, and only what the page names stays."""

import zipfile
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection, models
from django.utils import timezone

from predictor.ehr.models import LaunchedChart
from predictor.ehr.smart import patient_charts
from predictor.models import AuditEvent, Dataset, Prediction, RecordSystem, WorkUp
from predictor.operations import installation
from predictor.services import audit
from predictor.services.lifecycle import retention, withdrawn_columns
from predictor.services.work_ups import outdated_cases
from tests import made_up
from tests.drills import sign_in
from tests.integration.api.conftest import Api
from tests.integration.ehr import launching
from tests.integration.ehr.conftest import admin_client, ehr, new_ehr  # noqa: F401
from tests.integration.operations.test_erasing_files import traces
from tests.integration.pages.reading import Page, client_of
from tests.integration.work_ups.steps import FINDINGS, amend, close, confirm, ct, plan, read


@pytest.fixture
def api(admin):
    return Api(admin)


def busy_work_up(api, reference):
    """A work-up with a row in every table that it can have one in."""
    made = api.assess(FINDINGS, reference=reference)
    amend(api, made, vessels=1)
    ct(api, made, "4a")
    plan(api, made, "other", note=f"Ring {reference}")
    close(api, made)
    system, _ = RecordSystem.objects.get_or_create(name="St Mary's")
    link = system.links.create(work_up_id=made["id"], patient_id=f"chart-{reference}", search_key=reference)
    link.entries.create(assessment_id=made["id"])
    return made


def rows_outside_the_audit_trail():
    tables = apps.get_app_config("predictor").get_models()
    return {table: list(table._base_manager.values()) for table in tables if "Audit" not in table.__name__}


def alerts(api):
    return {each["code"]: each for each in api.call("get", "attention/")["results"]}


def test_erasing_leaves_every_table_as_if_the_patient_had_never_come(api, clinician):
    busy_work_up(api, "Kept")
    by_clinician = Api(clinician)
    before = rows_outside_the_audit_trail()
    made, duplicate = busy_work_up(api, "Quokka"), api.assess(FINDINGS, reference="Qokka")
    latest = read(api, made)["superseded_by"]
    WorkUp.objects.filter(pk=duplicate["id"]).update(
        status="void", void_reason=f"Merged into work-up {made['id']}"
    )

    by_clinician.refused("delete", f"predictions/{made['id']}/", expect=403)
    api.call("delete", f"predictions/{latest}/", expect=204)
    assert rows_outside_the_audit_trail() == before
    connection.check_constraints()
    api.refused("delete", f"predictions/{made['id']}/", expect=404)
    actions = set(AuditEvent.objects.filter(audit.naming([latest])).values_list("action", flat=True))
    assert actions == {"assessed", "erased"}


def test_a_table_that_is_added_later_is_erased_too(api):
    class Letter(models.Model):
        plan = models.ForeignKey("predictor.Plan", models.PROTECT, related_name="+")

        class Meta:
            app_label = "predictor"

        def __str__(self):
            return "letter"

    try:
        connection.cursor().execute("CREATE TABLE predictor_letter (id bigint, plan_id bigint)")
        made = busy_work_up(api, "Quokka")
        Letter.objects.create(id=1, plan=WorkUp.objects.get().plan)
        api.call("delete", f"predictions/{made['id']}/", expect=204)
        assert not Letter.objects.exists()
    finally:
        del apps.all_models["predictor"]["letter"]
        apps.clear_cache()


def test_a_chart_that_a_session_holds_from_a_launch_is_erased(api, client, ehr):  # noqa: F811
    made = launching.assess(client, ehr, "p1")
    launching.launch(client, ehr, "p2")
    api.call("delete", f"predictions/{made.pk}/", expect=204)
    assert LaunchedChart.objects.get().key == patient_charts.key_of(ehr.system, "p2")


def test_erasing_one_part_of_a_split_work_up_keeps_the_other(api):
    first, second = (api.assess(FINDINGS, reference=name) for name in "AB")
    Prediction.objects.filter(pk=second["id"]).update(previous=first["id"])
    api.call("delete", f"predictions/{first['id']}/", expect=204)
    assert read(api, second)["previous"] is None


def test_the_page_names_what_stays_and_can_be_sent_twice(api, admin):
    made, other = (api.assess(FINDINGS, reference=name) for name in ("Quokka", "QUOKKA"))
    confirm(api, made)
    dataset = api.call("post", "models/coronary/confirmed-cases/", expect=201)
    desk, address = client_of(admin), f"/admin/work-ups/{made['id']}/erase/"
    withdraw = f"/admin/datasets/{dataset['id']}/withdraw/"
    assert address in desk.get(f"/assessments/{made['id']}/").text
    assert all(link in desk.get(address).text for link in (withdraw, f"/assessments/{other['id']}/"))
    assert "not searched" not in desk.get(address).text
    api.send_file("datasets/", made_up.as_csv(made_up.hospital(60)), expect=201)
    assert "not searched" in desk.get(address).text
    assert "There is a problem" in Page(desk.post(address)).text
    for _ in range(2):
        assert withdraw in desk.post(address, {"understood": "on"}, follow=True).text
    assert str(WorkUp.objects.get().pk) == other["id"]


def test_a_dataset_and_its_live_version_are_named_once_a_case_is_outdated(api, admin):
    with_disease = []
    for row in made_up.hospital(60).replace({"yes": True, "no": False}).to_dict("records"):
        outcome = row.pop("outcome")
        confirm(api, made := api.assess(row), outcome)
        with_disease += [made["id"]] * (outcome == "present")
    dataset = api.call("post", "models/coronary/confirmed-cases/", expect=201)
    api.go_live(api.statlog(), dataset, search="none", folds=2)
    assert "outdated_cases" not in alerts(api)

    changes = [
        (api.post, "void/", {"reason": "Wrong patient"}),
        (api.put, "outcome/", {"outcome": "absent"}),
        (api.delete, "outcome/", None),
        (api.delete, "", None),
    ]
    for count, (send, action, body) in enumerate(changes, 1):
        assert send(f"/api/v1/predictions/{with_disease[count]}/{action}", body).status_code < 300
        assert list(outdated_cases.count_in(list(Dataset.objects.all())).values()) == [count]
    alert = alerts(api)["outdated_cases"]
    assert (alert["dataset"], alert["version"]) == (dataset["id"], 2)
    desk = client_of(admin)
    assert f"/admin/datasets/{dataset['id']}/" in desk.get("/admin/").text
    assert f"/admin/datasets/{dataset['id']}/withdraw/" in desk.get("/admin/datasets/").text


def test_the_retention_period_erases_only_what_nobody_has_changed(api, admin, settings, monkeypatch):
    start = timezone.now()

    def go_to(years):
        monkeypatch.setattr(timezone, "now", lambda: start + years * retention.YEAR)
        monkeypatch.setattr(AuditEvent._meta.get_field("at"), "get_default", timezone.now)

    untouched, only_read, planned = (api.assess(FINDINGS, reference=name) for name in "ABC")
    go_to(1)
    read(api, only_read)
    plan(api, planned, "other", note="Review")
    go_to(20)
    retention.expire()
    assert WorkUp.objects.count() == 3  # as there is no period by default

    settings.KEEP_YEARS = 8
    go_to(7.9)
    assert "about_to_erase" not in alerts(api)
    go_to(7.95)
    retention.expire()
    assert "about_to_erase" in alerts(api)
    listed = client_of(admin).get("/admin/work-ups/expiring/").context["page"]
    assert [work_up.reference for work_up in listed] == ["A", "B"]
    go_to(8.01)
    retention.expire()
    assert WorkUp.objects.get().reference == "C"
    assert AuditEvent.objects.filter(action="erased", actor="", subject=untouched["id"]).exists()


@pytest.mark.parametrize("before_the_upgrade", [False, True])
def test_a_withdrawn_datasets_own_column_leaves_old_results(api, admin, monkeypatch, before_the_upgrade):
    table = made_up.hospital(80).assign(Wombat=["Numbat", "Bilby", "Bilby", "Numbat"] * 20)
    dataset = api.add_dataset(table)
    api.go_live(dataset, search="none", folds=2)
    made = [api.assess(FINDINGS | more) for more in ({}, {"wombat": "numbat"})]
    WorkUp.objects.update(gathered_findings={"wombat": "bilby"})
    api.call("post", "models/coronary/versions/1/activate/", {"reason": "Back"})
    made.append(api.assess(FINDINGS | {"wombat": "bilby", "cholesterol": 200}))
    assert ("“Wombat”" in str(made[-1]["warnings"]), len(made[-1]["warnings"]) > 1) == (True, True)
    with monkeypatch.context() as earlier_release:
        if before_the_upgrade:
            earlier_release.setattr(withdrawn_columns, "remove_from_assessments", lambda dataset: None)
        api.call("delete", f"datasets/{dataset['id']}/", expect=204)
    if before_the_upgrade:
        assert "wombat" in str(rows_outside_the_audit_trail()).lower()
        import_module("predictor.migrations.0034_names_and_acute_diagnoses").mark_withdrawals(apps, None)
        installation.prepare()
    assert "wombat" not in str(rows_outside_the_audit_trail()).lower()
    assert read(api, made[-1])["warnings"] == [it for it in made[-1]["warnings"] if "Wombat" not in str(it)]
    for each in made:
        assert read(api, each)["probability"] == each["probability"]
        assert client_of(admin).get(f"/assessments/{each['id']}/").status_code == 200


def test_nothing_of_the_patient_is_in_the_files_of_a_running_site_or_its_next_backup(site):
    api, browser = site.client("admin"), site.browser()
    sign_in(browser, "admin")
    for number in range(100):
        made = api.post("predictions/", json={"findings": FINDINGS, "reference": f"Patient {number}"}).json()
        if number == 50:
            address = f"predictions/{made['id']}/"
            api.put(f"{address}reference/", json={"reference": "Wombat"}).raise_for_status()
            api.post(f"{address}amend/", json={"findings": {"vessels": 1}}).raise_for_status()
    api.put(f"{address}reference/", json={"reference": "Quokka"}).raise_for_status()
    api.put(f"{address}plan/", json={"code": "other", "note": "Ring Numbat"}).raise_for_status()
    api.post(f"{address}void/", json={"reason": "Bilby moved away"}).raise_for_status()
    api.post("batches/", files={"file": ("a.csv", "reference,chest_pain\nQuokka,none\n")}).raise_for_status()
    search = {"reference": "quokka", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    found = browser.post("/assessments/", data=search).headers["Location"]
    assert {b"quokka", b"numbat", b"bilby"} <= set(traces(site))

    assert api.delete(address).status_code == 204
    assert traces(site) == []
    assert "quokka" not in browser.get(found, follow_redirects=True).text.lower()
    site.command("backup", "after.zip")
    with zipfile.ZipFile(site.folder / "after.zip") as backup:
        assert not [name for name in backup.namelist() if b"quokka" in backup.read(name).lower()]
