"""Routes a version's facts page and its charts."""

from django.urls import path

from predictor.web.facts import views

VERSION = "models/<slug:model>/versions/<int:number>/"

urlpatterns = [
    path(VERSION, views.facts, name="facts"),
    path(f"{VERSION}<slug:name>.svg", views.chart, name="facts_chart"),
]
