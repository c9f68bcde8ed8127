"""An admin's work, in a real browser, on a real site with its worker."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests import made_up
from tests.browser import clinic
from tests.browser.clinic import press, shows
from tests.real_data import real_file
from tests.site import PASSWORD

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def staffed(site):
    site.add_user("admin", "admin", PASSWORD)
    site.add_user("clinician", "clinician", PASSWORD)
    return site


@pytest.fixture
def sign_in(staffed, new_page):
    def as_user(name, password=PASSWORD):
        page = new_page(base_url=staffed.url)
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: pytest.fail(f"A script ran: {dialog.message}"))
        return clinic.sign_in(page, name, password)

    return as_user


@pytest.fixture
def page(sign_in):
    return sign_in("admin")


def follow(page, name):
    with page.expect_navigation():
        page.locator("main").get_by_role("link", name=name, exact=True).first.click()


def charts_are_drawn(page, count):
    expect(page.locator("figure img")).to_have_count(count)
    for image in page.locator("figure img").all():
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def upload(page, file):
    page.goto("/admin/datasets/upload/")
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload and review")


def made_up_file(name, table):
    return {"name": name, "mimeType": "text/csv", "buffer": made_up.as_csv(table)}


def take_suggestions(page):
    for suggestion in page.get_by_label(re.compile("Suggested|checked the suggestions")).all():
        if suggestion.is_visible():
            suggestion.check()


def state_outcome(page, population, other=None):
    page.get_by_role("radio", name=re.compile("^Something else Such" if other else "^Coronary")).check()
    if other:
        page.get_by_label("Name of the outcome").fill(other)
    page.get_by_label("Who are these patients?").fill(population)


def train_new_model(page, name):
    follow(page, "Train from this dataset")
    page.get_by_role("radio", name="A new model").check()
    page.get_by_label("Name of the new model").fill(name)
    press(page, "Start training")
    shows(page, "Version 1 is trained")
    follow(page, "Review it before it goes live")
    press(page, "Make version 1 live")


def test_retraining_is_watched_cancelled_repeated_made_live_and_rolled_back(page, check, illustrate):
    page.goto("/admin/runs/")
    shows(page, "No runs yet")
    check(page)
    page.goto("/admin/models/")
    check(page)
    follow(page, "coronary")
    follow(page, "Retrain")
    expect(page.get_by_label("statlog")).to_be_checked()
    page.get_by_text("Require or exclude findings").click()
    page.get_by_label("Never use Thallium scan").check()
    page.get_by_label("Never use Calcified vessels").check()
    # The longest search there is, so that it can be watched.
    page.get_by_label("Fitness").select_option("knn")
    for name, value in {"Particles": "1000", "Generations": "1000", "Validation folds": "20"}.items():
        page.get_by_label(name).fill(value)
    check(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Start training").dblclick()
    expect(page.get_by_role("heading", name="Training run 1")).to_be_visible()
    shows(page, "Validating")
    charts_are_drawn(page, 1)
    illustrate(page, "admin-training")
    check(page)
    press(page, "Cancel this run")
    shows(page, "This run was cancelled")
    check(page)

    follow(page, "Change it and try again")
    expect(page.get_by_label("Never use Thallium scan")).to_be_checked()
    page.get_by_label("Fitness").select_option("cfs")
    for name in ("Particles", "Generations", "Validation folds"):
        page.get_by_label(name).clear()
    press(page, "Start training")
    expect(page.get_by_role("heading", name="Training run 2")).to_be_visible()
    shows(page, "Version 2 is trained")
    charts_are_drawn(page, 1)
    check(page)
    page.goto("/admin/")
    shows(page, "1 worker running")
    check(page)
    illustrate(page, "admin-overview")

    follow(page, "Decide")
    shows(page, "It is worse than the live version")
    illustrate(page, "admin-comparison")
    press(page, "Make version 2 live")
    expect(page.get_by_role("alert")).to_contain_text("Give a reason")
    check(page)
    page.get_by_label("Reason").fill("We have no fluoroscopy or thallium scan")
    press(page, "Make version 2 live")
    shows(page, "Version 2 is live.")
    press(page, "Roll back to version 1")
    shows(page, "Version 1 is live.")
    history = page.locator("section", has_text="What was live when")
    expect(history.get_by_role("rowheader")).to_have_text(["Version 1", "Version 2", "Version 1"])
    expect(history).to_contain_text("We have no fluoroscopy")
    check(page)
    page.goto("/admin/runs/")
    check(page)


def test_kaggles_inverted_file_goes_from_upload_to_the_right_result(page, sign_in, check, illustrate):
    upload(page, real_file("recoded/kaggle303_heart.csv"))
    shows(page, "The outcome seems to be inverted")
    expect(page.locator(".question :is(input:checked, option:checked:not([value='']))")).to_have_count(0)
    illustrate(page, "admin-review")
    check(page)
    state_outcome(page, "Referred for angiography in Cleveland")
    press(page, "Confirm the dataset")
    expect(page.get_by_role("alert")).to_contain_text("Answer this before you confirm")
    expect(page.get_by_label("Who are these patients?")).to_have_value(
        "Referred for angiography in Cleveland"
    )
    check(page)

    take_suggestions(page)
    expect(page.get_by_label("Meaning of “1” in “target”")).to_have_value("absent")
    press(page, "Save and check again")
    shows(page, "No question is open")
    shows(page, "of these patients are also in “statlog”")
    page.get_by_text("4 answered").click()
    page.get_by_role("link", name="Change how “thal” is read").click()
    expect(page.get_by_label("Read “thal” as")).to_be_visible()
    check(page)
    press(page, "Confirm the dataset")
    expect(page.get_by_role("row", name=re.compile("^Disease"))).to_contain_text("138")
    check(page)
    train_new_model(page, "kaggle")

    clinician = sign_in("clinician")
    for example, headline in {
        "Exertional angina": "is likely",
        "Normal work-up": "unlikely|not excl",
    }.items():
        clinician.goto("/?model=kaggle")
        follow(clinician, example)
        press(clinician, "Assess")
        expect(clinician.get_by_role("heading", level=1)).to_contain_text(re.compile(headline))
        shows(clinician, "kaggle")


def test_a_workbook_with_other_columns_goes_from_upload_to_a_result(page, sign_in, check):
    upload(page, real_file("other/Z-Alizadeh sani dataset.xlsx"))
    page.get_by_label("Meaning of “Fmale”").select_option("Female")
    page.get_by_label("Meaning of “Male”").select_option("Male")
    state_outcome(page, "Referred for angiography in Tehran")
    page.get_by_label("Find a column").fill("typical chest")
    page.locator("#columns summary:visible").click()
    page.get_by_label("Label of “Typical Chest Pain”").fill("Typical pain (1 for yes)")
    check(page)
    press(page, "Confirm the dataset")
    expect(page.get_by_role("row", name=re.compile("^Disease"))).to_contain_text("216")
    train_new_model(page, "tehran")

    clinician = sign_in("clinician")
    clinician.goto("/?model=tehran")
    clinician.get_by_label("Age", exact=False).first.fill("68")
    clinician.get_by_role("group", name="Typical pain (1 for yes)").get_by_label("Yes").check()
    press(clinician, "Assess")
    expect(clinician.get_by_role("heading", level=1)).to_have_text("Coronary artery disease is likely")
    clinician.goto("/models/tehran/versions/1/")
    shows(clinician, "Referred for angiography in Tehran")
    charts_are_drawn(clinician, 4)


def test_a_wide_files_columns_are_edited_one_at_a_time(page, check):
    upload(page, real_file("other/arrhythmia.data"))
    shows(page, "280 columns")
    page.get_by_role("group", name="columns with the same question").get_by_label("Keep them").check()
    page.get_by_label("Find a column").fill("column_15")
    page.locator("#columns summary:visible").first.click()
    page.get_by_label("Label of “column_15”").fill("Heart rate")
    check(page)
    with page.expect_navigation():
        page.get_by_label("Unit of “column_15”").press_sequentially("beats/min\n")
    shows(page, "Your answers are saved. 1 question is open.")
    expect(page.locator("#columns summary", has_text="Heart rate")).to_contain_text("163 beats/min")
    page.goto("/admin/datasets/")
    check(page)
    follow(page, "arrhythmia")
    press(page, "Discard this upload")
    shows(page, "its file is erased")


def test_many_classes_and_markup_in_a_file_stay_readable_text(page, check):
    table = made_up.hospital(570)[["age", "cholesterol"]].assign(
        outcome=[f"kind {n % 19}" for n in range(570)]
    )
    table["outcome"] = table["outcome"].replace("kind 0", MARKUP)
    table[MARKUP] = table.index % 19 + table["age"] % 4 + table["cholesterol"] / 1000
    table["=1+1"] = table["age"].mod(2).map({0: MARKUP, 1: "=1+1"})
    upload(page, made_up_file("kinds.csv", table))
    take_suggestions(page)
    state_outcome(page, MARKUP, other="Kind of rhythm")
    press(page, "Confirm the dataset")
    expect(page.get_by_role("rowheader", name="=1+1")).to_be_visible()
    train_new_model(page, "kinds")
    page.goto("/models/kinds/versions/1/")
    shows(page, "With 19 outcomes")
    expect(page.get_by_role("rowheader", name=MARKUP, exact=True)).to_be_visible()
    charts_are_drawn(page, 2)
    check(page)
    page.goto("/models/kinds/versions/1/chosen.svg")  # by itself, an SVG is a document that could run scripts
    expect(page.locator("text", has_text=MARKUP)).to_have_count(1)


def test_a_large_file_is_read_by_the_worker_tested_on_and_withdrawn(page, check):
    upload(page, {"name": "cut.csv", "mimeType": "text/csv", "buffer": b"age,outcome\n50,absent\n1,2,3\n"})
    expect(page.get_by_role("alert")).to_contain_text("Line 3")
    check(page)

    registry = made_up_file("registry.csv", made_up.hospital(6000, seed=4))
    upload(page, registry | {"buffer": registry["buffer"] + b"1," * 20 + b"1\n"})
    shows(page, "Line 6002")
    check(page)
    press(page, "Discard this upload")

    upload(page, registry)
    shows(page, "Review registry.csv")
    take_suggestions(page)
    state_outcome(page, "A made-up registry")
    press(page, "Confirm the dataset")
    shows(page, "Train from this dataset")
    dataset = page.url

    page.goto("/admin/runs/new/")
    page.get_by_text("Require or exclude findings").click()
    page.get_by_role("checkbox", name="registry").check()
    expect(page.get_by_label("Always use Age")).to_be_visible()

    page.goto("/admin/models/coronary/versions/1/")
    follow(page, "Test on another dataset")
    page.get_by_label("registry").check()
    check(page)
    press(page, "Run the test")
    shows(page, "Patients tested")
    charts_are_drawn(page, 3)
    check(page)
    follow(page, "Version 1")
    check(page)
    follow(page, "Facts")
    shows(page, "A made-up registry")
    charts_are_drawn(page, 4)
    check(page)

    page.goto(dataset)
    follow(page, "Withdraw")
    check(page)
    page.get_by_label("I understand").check()
    press(page, "Withdraw and erase")
    shows(page, "Only this description remains")


def test_confirmed_outcomes_are_monitored_and_become_a_dataset(page, staffed, check):
    page.goto("/admin/models/coronary/versions/1/monitoring/")
    check(page)
    api = staffed.client("clinician")
    for patient in made_up.hospital(60, seed=7).to_dict("records"):
        outcome = patient.pop("outcome")
        findings = {name: {"yes": True, "no": False}.get(value, value) for name, value in patient.items()}
        made = api.post("predictions/", json={"findings": findings}).raise_for_status().json()
        api.put(f"predictions/{made['id']}/outcome/", json={"outcome": outcome}).raise_for_status()
    page.reload()
    shows(page, "confirmed the outcome of 60 patients")
    charts_are_drawn(page, 2)
    check(page)
    page.get_by_role("button", name="Make a dataset of the confirmed cases").dblclick()
    shows(page, "60 patients, 13 findings")
    page.goto("/admin/datasets/")
    expect(page.get_by_role("link", name="Confirmed coronary cases")).to_have_count(1)


def test_a_user_is_added_given_a_token_and_shut_out_and_the_trail_shows_it(page, staffed, sign_in, check):
    page.goto("/admin/users/")
    follow(page, "Add a user")
    page.get_by_label("Username").fill("locum")
    page.get_by_role("radio", name="Clinician").check()
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    check(page)
    press(page, "Add the user")
    follow(page, "Issue a token")
    page.get_by_label("What it is for").fill("Ward tablet")
    check(page)
    press(page, "Issue the token")
    check(page)
    bearer = {"Authorization": f"Bearer {page.locator('#token').inner_text()}"}
    api = staffed.browser(headers=bearer)
    assert api.get("/api/v1/models/").status_code == httpx.codes.OK
    follow(page, "Done")
    check(page)
    press(page, "Revoke Ward tablet")
    assert api.get("/api/v1/models/").status_code == httpx.codes.UNAUTHORIZED

    follow(page, "Reset the password")
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill("another long passphrase")
    check(page)
    press(page, "Set the password")
    locum = sign_in("locum", "another long passphrase")
    shows(locum, "Assess a patient")
    press(page, "Deactivate")
    locum.reload()
    expect(locum).to_have_url(re.compile("/sign-in/"))
    follow(page, "Users")
    check(page)

    page.goto("/admin/audit/")
    page.get_by_label("Subject contains").fill("locum")
    press(page, "Filter")
    check(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as CSV").click()
    actions = [line.split(",")[2] for line in download.value.path().read_text().splitlines()[1:]]
    assert actions == ["user_deactivated", "password_set", "token_revoked", "token_issued", "user_added"]
