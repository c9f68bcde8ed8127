"""Reads from a FHIR server's CapabilityStatement which types of resource it can create."""

from typing import Literal

from pydantic import ValidationError

from predictor.ehr.fhir.resources import FHIR_JSON, Element, Repeated
from predictor.ehr.outbound import CallFailed, OutboundClient


class _Interaction(Element):
    code: str = ""


class _SupportedType(Element):
    type: str = ""
    interaction: Repeated[_Interaction] = ()


class _Rest(Element):
    mode: str = "server"
    resource: Repeated[_SupportedType] = ()


class _Statement(Element):
    resource_type: Literal["CapabilityStatement"]
    rest: Repeated[_Rest] = ()


def creatable_types(client: OutboundClient, address: str) -> list[str]:
    try:
        statement = _Statement.model_validate(client.get_json(address, {"Accept": FHIR_JSON}))
    except ValidationError:
        raise CallFailed("The other system's metadata is not a CapabilityStatement.") from None
    supported = (each for rest in statement.rest if rest.mode == "server" for each in rest.resource)
    return [each.type for each in supported if any(it.code == "create" for it in each.interaction)]
