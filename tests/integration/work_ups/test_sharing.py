from predictor.models import Team, WorkUp
from predictor.services.accounts import accounts
from tests.integration.api.conftest import Api
from tests.integration.pages.reading import Page, assess, client_of, send
from tests.integration.work_ups.steps import (
    FINDINGS,
    TYPED,
    amend,
    audited,
    confirm,
    listed,
    read,
    result_page,
)


def test_nobody_outside_the_team_can_tell_that_a_work_up_exists(api, colleague_api, colleague):
    key = api.assess(FINDINGS, reference="A-1")["id"]
    for method, path, body in [
        ("get", "", None),
        ("get", "note/", None),
        ("post", "amend/", {"findings": {"vessels": 1}}),
        ("put", "outcome/", {"outcome": "absent"}),
        ("delete", "outcome/", None),
        ("put", "reference/", {"reference": "B"}),
        ("post", "void/", {"reason": "No"}),
        ("delete", "void/", None),
    ]:
        colleague_api.refused(method, f"predictions/{key}/{path}", body, expect=404)
    browser = client_of(colleague)
    for page in ("amend", "outcome", "reference", "team", "void", "reinstate", "settle"):
        assert browser.post(f"/assessments/{key}/{page}/").status_code == 404, page
    assert browser.post("/", TYPED | {"based_on": key}).status_code == 404
    assert colleague_api.call("post", "predictions/search/", {"reference": "A-1"})["results"] == []
    assert listed(browser) == []


def test_a_systems_assessment_is_opened_and_amended_by_its_team(team, api, signed_in):
    system = accounts.add_user(user=None, username="lab", role="clinician", password=None)
    system.teams.add(team)
    posted = Api(system).assess(FINDINGS, reference="A-1")
    assert posted["work_up"]["team"] == "Cardiology"
    assert listed(signed_in) == ["A-1"]
    assert confirm(api, amend(api, posted, vessels=1))["outcome"] == "present"


def test_leaving_a_team_ends_the_access_even_to_a_repeat(team, api, colleague_api, colleague, clinician):
    first = api.assess(FINDINGS)
    repeat = ("post", f"predictions/{first['id']}/amend/", {"findings": {"vessels": 1}})
    theirs = colleague_api.call(*repeat, expect=201, HTTP_IDEMPOTENCY_KEY="k")
    for user in (colleague, clinician):
        user.teams.remove(team)
    read(colleague_api, theirs, expect=404)
    colleague_api.call(*repeat, expect=404, HTTP_IDEMPOTENCY_KEY="k")
    assert colleague_api.call("get", "predictions/")["count"] == 0
    assert read(api, theirs)["user"] == "colleague"  # its maker keeps it


def test_joining_a_team_shares_no_earlier_patient_until_their_maker_does(
    request, api, colleague_api, signed_in
):
    first = api.assess(FINDINGS)
    team = request.getfixturevalue("team")
    read(colleague_api, first, expect=404)
    address = f"/assessments/{first['id']}/team/"
    send(signed_in, {"team": Team.objects.create(name="Others").pk}, address)
    assert WorkUp.objects.get().team is None
    send(signed_in, {"team": team.pk}, address)
    read(colleague_api, first)
    send(client_of(colleague_api.user), {"team": "none"}, address)
    assert (WorkUp.objects.get().team, audited("team_changed")) == (team, [("clinician", first["id"])])


def test_a_member_of_two_teams_says_which(team, api, clinician, signed_in):
    research = Team.objects.create(name="Research")
    Team.objects.create(name="Others")
    clinician.teams.add(research)
    for more in ({}, {"team": "Others"}):
        refused = api.refused("post", "predictions/", {"findings": FINDINGS, **more})
        assert refused == {"team": "Name one of your teams: Cardiology, Research."}
    assert api.assess(FINDINGS, team="research")["work_up"]["team"] == "Research"
    assert "Choose the team" in Page(send(signed_in, TYPED)).text
    assert assess(signed_in, TYPED | {"team": team.pk})[0].work_up.team == team


def test_who_saw_this_patient_names_each_way_of_seeing_them_and_a_visit_once(team, api, colleague_api, admin):
    first, other = (api.assess(FINDINGS, reference=each) for each in ("A-1", "B-2"))
    second = amend(colleague_api, first, vessels=1)
    colleague_api.call("post", "predictions/search/", {"reference": "B-2"})
    browser = client_of(admin)
    assert listed(browser, reference="A-1") == ["A-1"]
    for page in ("", "cases/", "amend/", ""):
        browser.get(f"/assessments/{second['id']}/{page}")

    def trail(assessment):
        links = (attributes.get("href", "") for _, attributes in result_page(browser, assessment).tags)
        (link,) = (each for each in links if each.startswith("/admin/audit/"))
        return [(event.actor, event.action) for event in reversed(browser.get(link).context["page"])]

    assert trail(second) == [
        ("clinician", "assessed"),
        ("colleague", "assessed"),
        ("colleague", "viewed"),
        ("admin", "listed"),
        ("admin", "viewed"),
    ]
    assert trail(other) == [("clinician", "assessed"), ("colleague", "listed"), ("admin", "viewed")]
