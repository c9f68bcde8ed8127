"""Serves the pages on which an admin manages teams and their members."""

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from predictor.models import Team, User, WorkUp
from predictor.services.accounts import teams
from predictor.web.access import SignedIn
from predictor.web.forms import Form, form_page, posted
from predictor.web.idempotency import idempotent
from predictor.web.pagination import paginate
from predictor.web.refusals import shown_on


class TeamForm(Form):
    name = forms.CharField(
        label="Name",
        help_text="Such as “Chest-pain clinic”.",
        max_length=Team._meta.get_field("name").max_length,
        error_messages={"required": "Enter a name."},
    )


class MemberForm(Form):
    account = forms.ModelChoiceField(
        User.objects.filter(is_active=True),
        label="Add a person or a system",
        empty_label="Choose a user",
        error_messages={"required": "Choose a user.", "invalid_choice": "That user has been deactivated."},
    )


@form_page
@idempotent
def index(request: SignedIn) -> HttpResponse:
    form = TeamForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            team = teams.add(user=request.user, name=form.cleaned_data["name"])
            messages.success(request, f"{team.name} is added. Now add its members.")
            return redirect("admin:team", team.pk)
    page = paginate(request, Team.objects.annotate(size=Count("members")).order_by("name_key"))
    return render(request, "admin/teams.html", {"form": form, "page": page})


@form_page
def detail(request: SignedIn, pk: int) -> HttpResponse:
    team, form = get_object_or_404(Team, pk=pk), MemberForm(posted(request))
    if form.is_valid():
        account = form.cleaned_data["account"]
        teams.add_member(user=request.user, team=team, account=account)
        messages.success(request, f"{account.username} now sees the work-ups of {team.name}.")
        return redirect("admin:team", pk)
    choice: forms.ModelChoiceField = form.fields["account"]  # type: ignore[assignment]
    choice.queryset = User.objects.filter(is_active=True).exclude(teams=team)
    page = paginate(request, team.members.prefetch_related("identities"))
    return render(request, "admin/team.html", {"team": team, "form": form, "page": page})


@require_POST
def remove_member(request: SignedIn, pk: int, member: int) -> HttpResponse:
    team, account = get_object_or_404(Team, pk=pk), get_object_or_404(User, pk=member)
    teams.remove_member(user=request.user, team=team, account=account)
    messages.success(request, f"{account.username} is out of {team.name} until an admin adds them again.")
    return redirect("admin:team", pk)


@form_page
def change(request: SignedIn, pk: int) -> HttpResponse:
    team = get_object_or_404(Team, pk=pk)
    if "remove" in request.POST:
        teams.remove(user=request.user, team=team)
        messages.success(request, f"{team.name} is removed.")
        return redirect("admin:teams")
    form = TeamForm(posted(request), initial={"name": team.name})
    if form.is_valid():
        with shown_on(form):
            teams.rename(user=request.user, team=team, name=form.cleaned_data["name"])
            return redirect("admin:team", pk)
        team.refresh_from_db()
    context = {"team": team, "form": form, "work_ups": WorkUp.objects.filter(team=team).count()}
    return render(request, "admin/team_change.html", context)
