from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core import serializers
from django.test import Client
from django.utils import timezone

from predictor.models import AuditEvent, GroupMapping, Identity, SignOnProvider, User
from predictor.services.accounts import accounts, identities, sign_on, teams
from predictor.services.errors import Conflict
from tests import identity_provider
from tests.integration.pages.reading import Page, client_of
from tests.site import PASSWORD

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:authlib")  # raised by the mock provider
SECRET = "what the provider issued"
DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture(scope="module")
def running():
    with identity_provider.running() as provider:
        yield provider


def configure(admin, provider, **changes):
    form = {"name": "Hospital", "issuer": provider.url, "client_id": "heartdss", "secret": SECRET}
    form |= {"scopes": "profile", "groups_claim": "groups", "always_ask": "on"}
    return Page(client_of(admin).post("/admin/sign-on/provider/", form | changes, follow=True))


@pytest.fixture
def provider(running, admin):
    running.tamper.clear()
    assert "The provider answers" in configure(admin, running).text
    sign_on.map_group(
        user=admin, group="cardiology", role="clinician", team=teams.add(user=admin, name="Clinic")
    )
    sign_on.map_group(user=admin, group="it", role="admin", team=None)
    running.knows("7", preferred_username="Zoë Adler", groups=["cardiology", "canteen"])
    return running


def callback(provider, client, subject="7", **query):
    return provider.authorise(client.get("/sign-on/", query).url, subject)


def sign_in(provider, subject="7", **query):
    client = Client()
    return client.get(callback(provider, client, subject, **query))


def user_of(response):
    return response.client.get("/").wsgi_request.user


def test_it_is_off_until_an_admin_sets_it_up(prepared, client):
    assert "Sign in with" not in Page(client.get("/sign-in/")).text
    assert client.get("/sign-on/").status_code == client.get("/sign-on/callback/").status_code == 404


def test_a_first_sign_in_adds_the_user_and_returns_to_the_page(provider):
    response = sign_in(provider, next="/assessments/")
    user = user_of(response)
    assert (response.url, user.username, user.role) == ("/assessments/", "Zoë.Adler", "clinician")
    assert [team.name for team in user.teams.all()] == ["Clinic"]
    assert not user.has_usable_password()
    assert sign_in(provider, next="https://elsewhere.invalid/").url == "/"
    assert AuditEvent.objects.filter(actor=user.username, action="signed_in").count() == 2


def test_the_provider_is_told_to_ask_who_it_is(provider, client):
    query = parse_qs(urlsplit(client.get("/sign-on/").url).query)
    assert (query["prompt"], query["scope"]) == (["login"], ["openid profile"])


def test_a_person_is_their_issuer_and_subject_whatever_their_name(provider, admin):
    first = user_of(sign_in(provider))
    provider.knows("7", preferred_username="Zoë Berg", groups=["cardiology"])
    provider.knows("8", preferred_username="ADMIN", groups=["cardiology"])
    assert user_of(sign_in(provider)) == first
    namesake = user_of(sign_in(provider, "8"))
    assert (namesake.username, namesake.role) == ("ADMIN-2", "clinician")


def test_each_sign_in_sets_the_role_and_the_mapped_teams(provider, admin):
    user = user_of(sign_in(provider))
    teams.add_member(user=admin, team=teams.add(user=admin, name="By hand"), account=user)
    provider.knows("7", groups="it")
    user = user_of(sign_in(provider))
    assert (user.role, [team.name for team in user.teams.all()]) == ("admin", ["By hand"])


def test_someone_in_no_mapped_group_gets_no_user_and_loses_their_sessions(provider):
    earlier = sign_in(provider)
    for subject in "78":
        provider.knows(subject, groups=["canteen"])
        assert "in no group" in Page(sign_in(provider, subject)).text
    assert User.objects.count() == 2
    assert not user_of(earlier).is_authenticated


def test_a_deactivated_user_stays_out(provider, admin):
    accounts.set_active(user=admin, account=User.objects.get(pk=user_of(sign_in(provider)).pk), active=False)
    refused = sign_in(provider)
    assert (refused.status_code, user_of(refused).is_authenticated) == (403, False)
    assert AuditEvent.objects.filter(actor="Zoë.Adler", action="sign_in_failed").exists()


def test_groups_may_be_nested(provider, admin):
    configure(admin, provider, groups_claim="realm_access.roles", secret="")
    provider.knows("7", realm_access={"roles": ["it"]})
    assert user_of(sign_in(provider)).is_admin


def test_groups_come_from_userinfo_only_if_it_is_the_same_persons(provider):
    provider.knows("7")
    provider.tamper["/userinfo"] = lambda details: details | {"groups": ["it"], "sub": "8"}
    assert "someone else's" in Page(sign_in(provider)).text
    provider.tamper["/userinfo"] = lambda details: details | {"groups": ["it"]}
    assert user_of(sign_in(provider)).is_admin


def test_a_callback_works_once_in_the_browser_that_began_it_and_two_tabs_can_begin(provider, client):
    first, second = callback(provider, client), callback(provider, client)
    assert Client().get(first).status_code == 400
    assert [client.get(address).status_code for address in (first, second, first)] == [302, 302, 400]


def test_a_code_is_useless_without_its_verifier(provider, client):
    address = callback(provider, client)
    provider.challenges.clear()
    assert "invalid_grant" in Page(client.get(address)).text


def test_the_token_of_another_sign_in_is_refused(provider):
    issued = []
    provider.tamper["/oauth2/token"] = lambda tokens: issued.append(tokens) or issued[0]
    assert sign_in(provider).status_code == 302
    assert "belongs to another sign-in" in Page(sign_in(provider)).text


def test_a_provider_must_be_the_issuer_and_keep_to_its_addresses(provider, client):
    provider.tamper[DISCOVERY] = lambda document: document | {"issuer": f"{provider.url}/other"}
    assert "It must match exactly" in Page(client.get("/sign-on/")).text
    with identity_provider.running() as other:
        provider.tamper[DISCOVERY] = lambda document: document | {"token_endpoint": f"{other.url}/token"}
        assert "outside the addresses registered" in Page(client.get("/sign-on/")).text


def test_the_issuer_may_be_typed_with_or_without_its_last_slash(provider, admin):
    before = sign_in(provider)
    user = user_of(before)
    configure(admin, provider, issuer=f"{provider.url}/")
    assert SignOnProvider.objects.get().issuer == f"{provider.url}/"
    assert user_of(sign_in(provider)) == user_of(before) == user


def test_the_secret_is_sealed_and_never_follows_a_changed_issuer(provider, admin, settings):
    assert SECRET not in serializers.serialize(
        "json", [SignOnProvider.objects.get(), *AuditEvent.objects.all()]
    )
    assert (
        "Enter the secret again" in configure(admin, provider, secret="", issuer=f"{provider.url}/new").text
    )
    settings.SECRET_KEY = "that of a new host"
    assert "enter the client secret again" in Page(Client().get("/sign-on/")).text


def test_passwords_can_be_off_for_all_but_one_admin_who_then_cannot_be_removed(provider, admin, clinician):
    earlier = client_of(clinician)
    configure(admin, provider, local_admin=admin.pk)
    assert earlier.get("/").status_code == 302
    assert Client().post("/sign-in/", {"username": "clinician", "password": PASSWORD}).status_code == 200
    provider.knows("8", groups=["it"])
    other = user_of(sign_in(provider, "8"))
    with pytest.raises(Conflict, match="whose password works"):
        accounts.set_active(user=other, account=admin, active=False)
    with pytest.raises(Conflict, match="whose password works"):
        accounts.set_role(user=other, account=admin, role="clinician")
    client_of(admin).post("/admin/sign-on/off/")
    client_of(clinician)


def test_a_user_with_a_password_links_their_sign_on_and_an_admin_unlinks_it(provider, admin, clinician):
    client = client_of(clinician)
    assert "not your current password" in Page(client.post("/sign-on/link/", {"current": "wrong"})).text
    address = client.post("/sign-on/link/", {"current": PASSWORD}).context["address"]
    client.get(provider.authorise(address, "7"))
    assert user_of(sign_in(provider)) == clinician
    client_of(admin).post(f"/admin/users/{clinician.pk}/identities/{clinician.identities.get().pk}/unlink/")
    assert user_of(sign_in(provider)).username == "Zoë.Adler"


def test_what_groups_gave_goes_with_them_from_a_password_and_a_token_too(provider, admin, clinician):
    identities.link(user=admin, account=clinician, person=identities.Person(provider.url, "7"))
    provider.knows("7", groups=["cardiology", "it"])
    assert user_of(sign_in(provider)).is_admin
    provider.knows("7", groups=["canteen"])
    assert sign_in(provider).status_code == 403
    clinician.refresh_from_db()
    assert (clinician.role, list(clinician.teams.all())) == ("clinician", [])


def test_removing_a_group_sends_its_people_back_to_the_provider(provider, admin):
    provider.knows("8", groups=["it"])
    earlier, desk = sign_in(provider, "8"), client_of(admin)
    sign_on.unmap_group(user=admin, mapping=GroupMapping.objects.get(group="it"))
    assert not user_of(earlier).is_authenticated
    assert desk.get("/").status_code == 200


def test_removing_a_group_leaves_another_issuers_people_in_its_team(provider, admin):
    mapping = GroupMapping.objects.get(group="cardiology")
    launched = identities.admit(identities.Person("https://record.invalid", "7"))
    teams.join(mapping.team, launched)
    sign_in(provider)
    sign_on.unmap_group(user=admin, mapping=mapping)
    assert list(mapping.team.members.all()) == [launched]


def test_it_stays_on_while_no_admin_has_a_password(provider, admin):
    provider.knows("8", groups=["it"])
    signed_on = sign_in(provider, "8")
    accounts.set_active(user=user_of(signed_on), account=admin, active=False)
    assert "No admin has a password" in Page(signed_on.client.post("/admin/sign-on/off/")).text
    assert sign_on.provider()


def token_of(response):
    return accounts.issue_token(user=None, account=User.objects.get(pk=user_of(response).pk), name="Test")


@pytest.mark.parametrize("groups_are_known", [True, False])
def test_removing_a_group_ends_at_once_what_it_alone_gave(provider, admin, groups_are_known):
    sign_on.map_group(user=admin, group="leads", role="admin", team=None)
    for subject, groups in {
        "1": ["it"],
        "2": ["it", "cardiology"],
        "3": ["leads"],
        "4": ["cardiology"],
    }.items():
        provider.knows(subject, groups=groups)
    tokens = [token_of(sign_in(provider, subject)) for subject in "1234"]
    if not groups_are_known:
        Identity.objects.update(groups=None)
    sign_on.unmap_group(user=admin, mapping=GroupMapping.objects.get(group="it"))
    roles = [holder and holder.role for holder in map(accounts.token_holder, tokens)]
    assert roles == [None, *(["clinician", "admin"] if groups_are_known else [None, None]), "clinician"]
    sign_in(provider, "3")
    assert accounts.token_holder(tokens[2]).is_admin


def test_tokens_lapse_30_days_after_the_last_sign_in_and_the_next_renews_them(provider, admin, monkeypatch):
    token, local = token_of(sign_in(provider)), accounts.issue_token(user=None, account=admin, name="Test")
    now = timezone.now
    for days, works in ((29, True), (31, False)):
        monkeypatch.setattr(timezone, "now", lambda days=days: now() + timedelta(days))
        assert (bool(accounts.token_holder(token)), accounts.token_holder(local)) == (works, admin)
    sign_in(provider)
    assert accounts.token_holder(token)


def test_a_group_does_not_undo_an_admins_removal_from_a_team(provider, admin):
    user = User.objects.get(pk=user_of(sign_in(provider)).pk)
    teams.remove_member(user=admin, team=user.teams.get(), account=user)
    assert not user_of(sign_in(provider)).teams.exists()


def test_turning_it_off_is_confirmed_first_and_ends_its_sessions_and_tokens(provider, admin):
    signed_on, desk = sign_in(provider), client_of(admin)
    token = token_of(signed_on)
    assert desk.get("/admin/sign-on/off/").context["without_password"] == 1
    assert sign_on.provider()
    assert desk.post("/admin/sign-on/off/", follow=True).wsgi_request.user == admin
    assert (user_of(signed_on).is_authenticated, accounts.token_holder(token)) == (False, None)


def test_turning_it_off_ends_the_role_that_a_group_gave(provider, admin):
    provider.knows("8", groups=["it"])
    given = User.objects.filter(pk=user_of(sign_in(provider, "8")).pk)
    assert given.get().is_admin
    sign_on.turn_off(user=admin)
    assert (given.get().is_admin, User.objects.get(pk=admin.pk).is_admin) == (False, True)


def test_with_passwords_off_none_can_be_given_but_a_system_can_be_added(provider, admin, clinician):
    configure(admin, provider, local_admin=admin.pk)
    desk, typed = client_of(admin), dict.fromkeys(["password", "again"], "three other words")
    new = {"username": "new", "role": "clinician"}
    for address, form in (("new", new), (f"{clinician.pk}/password", {})):
        assert "Passwords are off" in Page(desk.post(f"/admin/users/{address}/", form | typed)).text
    assert User.objects.get(pk=clinician.pk).password == clinician.password
    assert desk.post("/admin/users/new/", new | {"api_only": "on"}).status_code == 302


def test_a_refused_person_is_named_in_the_audit_trail_and_gets_no_colleagues_session(provider, clinician):
    provider.knows("8", preferred_username="clinician", groups=["canteen"])
    client = client_of(clinician)
    assert not user_of(client.get(callback(provider, client, "8"))).is_authenticated
    event = AuditEvent.objects.get(action="sign_in_failed")
    assert (event.actor, f"8 at {provider.url}" in event.subject) == ("clinician (not a user)", True)


def test_a_list_of_groups_that_is_too_long_for_the_token_is_refused_and_demotes_nobody(provider):
    provider.knows("7", groups=["it"])
    earlier = sign_in(provider)
    provider.knows("7", _claim_names={"groups": "src1"})
    assert "app roles" in Page(sign_in(provider)).text
    assert user_of(earlier).is_admin


def test_no_groups_means_none_even_if_userinfo_is_on_another_host(provider):
    provider.knows("7", groups=["it"])
    token = token_of(sign_in(provider))
    provider.knows("7")
    elsewhere = provider.url.replace("127.0.0.1", "localhost")
    provider.tamper[DISCOVERY] = lambda document: document | {"userinfo_endpoint": f"{elsewhere}/userinfo"}
    assert (sign_in(provider).status_code, accounts.token_holder(token)) == (403, None)


@pytest.mark.parametrize("claim", ["nhsid_nrbac_roles[].role_code", "nhsid_nrbac_roles.role_code"])
def test_roles_may_be_a_list_of_objects(provider, admin, claim):
    configure(admin, provider, groups_claim=claim)
    provider.knows("7", nhsid_nrbac_roles=[{"role_code": "R8000"}, "junk", {"role_code": "it"}])
    assert user_of(sign_in(provider)).is_admin


def test_each_sign_in_takes_the_full_name_that_the_provider_gives(provider):
    for claim, kept in [
        (None, ""),
        (" Dr Zoë\n\0Adler ", "Dr Zoë Adler"),
        (None, "Dr Zoë Adler"),
        (["Zoë"], "Dr Zoë Adler"),
        ("Z" * 500, "Z" * 100),
    ]:
        provider.knows("7", preferred_username="zoe", groups=["cardiology"], name=claim)
        assert user_of(sign_in(provider)).full_name == kept
