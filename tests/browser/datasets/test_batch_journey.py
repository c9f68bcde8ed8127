"""A file in a hospital's own codes, from the Batch page to Excel."""

import openpyxl

from tests import made_up
from tests.browser.clinic import follow, press, shows, sign_in


def test_a_coded_file_is_scored_once_its_codebook_is_chosen(site, new_page, check):
    patients = made_up.hospital(60)
    coded = patients.assign(
        sex=patients["sex"].map({"male": 1, "female": 2}), MRN=[f"{n:07}" for n in range(60)]
    )
    admin = site.client("admin")
    dataset = admin.post("datasets/", files={"file": ("Leeds audit.csv", made_up.as_csv(coded))}).json()
    answers = {"columns": {"sex": {"values": {"1": "male", "2": "female"}}}}
    statement = {"outcome": "coronary", "population": "Made-up", "answers": answers, "accept_proposals": True}
    admin.post(f"datasets/{dataset['id']}/confirm/", json=statement).raise_for_status()
    coded.loc[3, "max_heart_rate"] = 900
    file = {"name": "Monday clinic.csv", "mimeType": "text/csv", "buffer": made_up.as_csv(coded)}

    page = sign_in(new_page(base_url=site.url), "clinician")
    follow(page, "Batch")
    page.get_by_label("File of patients").set_input_files(file)
    press(page, "Score the patients")
    shows(page, "Failed")
    check(page)
    page.get_by_label("File of patients").set_input_files(file)
    page.get_by_label("Codebook").select_option(str(dataset["id"]))
    press(page, "Score the patients")
    shows(page, "as it was confirmed")
    check(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download for Excel").click()
    with download.value.path().open("rb") as workbook:
        assert openpyxl.load_workbook(workbook).active["B3"].value == "0000001"
