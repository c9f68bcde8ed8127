"""Defines and validates the form that registers or changes a record system."""

import re
from typing import Any

from django import forms

from predictor.ehr import outbound
from predictor.ehr.cds_hooks.callers import key_ids
from predictor.ehr.client_form import OAuthClientForm, checked_addresses
from predictor.models import RecordSystem
from predictor.services.errors import Invalid

PRIVATE_PARTS = {"d", "k"}  # of a JSON Web Key


class SystemForm(OAuthClientForm):
    same_patients = forms.BooleanField(
        label="At a new FHIR base, each patient has the same id as before", required=False
    )
    field_order = [
        *("name", "fhir_base", "same_patients", "other_addresses", "team"),
        *("client_id", "secret", "clear_secret"),
    ]

    class Meta:
        model = RecordSystem
        fields = [
            *("name", "fhir_base", "other_addresses", "team", "client_id"),
            *("id_token_issuer", "record_number_system", "reads_family_history", "frame_origin"),
            *("cds_issuer", "cds_tenant", "cds_keys_address", "cds_keys"),
        ]
        labels = {
            "fhir_base": "FHIR base",
            "other_addresses": "Other addresses (optional)",
            "client_id": "Client ID",
            "id_token_issuer": "Issuer of its ID tokens (optional)",
            "record_number_system": "System of its record numbers (optional)",
            "reads_family_history": "Read family history",
            "cds_tenant": "CDS Hooks tenant (optional)",
            "frame_origin": "Origin that may frame HeartDSS (optional)",
            "cds_issuer": "CDS Hooks issuer (optional)",
            "cds_keys_address": "Address of its CDS Hooks keys",
            "cds_keys": "Or the keys themselves",
        }
        help_texts = {
            "name": "Clinicians see it beside each patient's record number.",
            "fhir_base": "The “iss” of its launches, such as https://ehr.example.org/fhir/R4.",
            "other_addresses": "One a line, if its authorisation server is on another host. "
            "HeartDSS calls no others.",
            "team": "Whoever launches HeartDSS from it joins this team, and sees all the team's work-ups.",
            "id_token_issuer": "Only if its SMART configuration names another issuer, or none.",
            "record_number_system": "The “system” of the patient identifier that staff search by, "
            "such as urn:oid:1.2.3.4.",
            "reads_family_history": "First allow HeartDSS to read FamilyMemberHistory there.",
            "cds_tenant": "The “tenant” of those tokens, if one issuer serves many hospitals.",
            "frame_origin": "Such as https://ehr.example.org. Leave it empty if HeartDSS opens in a window.",
            "cds_issuer": "The “iss” of the tokens that it signs. Without one, it gets no cards.",
            "cds_keys": "A JWK Set of public keys. With it, the address is not called.",
        }
        widgets = {"other_addresses": forms.Textarea({"rows": 2}), "cds_keys": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if not self.instance.pk or not self.instance.links.exists():
            del self.fields["same_patients"]
        keys: Any = self.fields["cds_keys"]
        as_json = keys.prepare_value
        keys.prepare_value = lambda value: "" if value is None else as_json(value)  # and not "null"

    def clean_fhir_base(self) -> str:
        return checked_addresses([self.cleaned_data["fhir_base"].rstrip("/")])

    def clean_id_token_issuer(self) -> str:
        address = self.cleaned_data["id_token_issuer"]
        return address and checked_addresses([address])

    def clean_cds_keys_address(self) -> str:
        address = self.cleaned_data["cds_keys_address"]
        return address and checked_addresses([address])

    def clean_frame_origin(self) -> str:
        """Accepts one plain origin, and no pattern, because it goes into a header."""
        origin = self.cleaned_data["frame_origin"].rstrip("/")
        if origin and not re.fullmatch(r"https?://[A-Za-z0-9.-]+(:[0-9]+)?", origin):
            raise forms.ValidationError("Enter one origin, with no path, such as https://ehr.example.org.")
        return origin and outbound.origin(checked_addresses([origin]))

    def clean_cds_keys(self) -> object:
        if (key_set := self.cleaned_data["cds_keys"]) in (None, {}, []):
            return None
        if not key_ids(key_set):
            raise forms.ValidationError("Enter a JWK Set, {“keys”: […]}, whose keys each have a “kid”.")
        if any(PRIVATE_PARTS & set(key) for key in key_set["keys"] if isinstance(key, dict)):
            self.data = {**dict(self.data.items()), "cds_keys": ""}  # so that it is not shown again
            raise forms.ValidationError("That holds a private key. Enter the public keys only.")
        return key_set

    def changed_system(self) -> RecordSystem:
        system = self.instance
        if system.cds_issuer and not (system.cds_keys_address or system.cds_keys):
            raise Invalid("Give the address of its keys, or the keys.", field="cds_keys_address")
        if "fhir_base" in self.changed_data and self.cleaned_data.get("same_patients") is False:
            raise Invalid(
                "Work-ups are tied to this system's patient ids. If the new base is another server, "
                "register it as a system of its own.",
                field="same_patients",
            )
        self.set_secret(address_field="fhir_base")
        return system
