"""Lets any page about a version list its tests."""

from django import template

from predictor.models import Version
from predictor.services.evaluation import external_tests
from predictor.web.facts.external_test_presenter import ExternalTestPresenter

register = template.Library()


@register.simple_tag
def tests_of(version: Version) -> list[ExternalTestPresenter]:
    return [ExternalTestPresenter(test) for test in external_tests.of(version)]
