"""Defines the OAuth client's fields, which the forms for the sign-on provider and a record system share."""

from typing import Any

from django import forms

from predictor.ehr import outbound
from predictor.services import encryption
from predictor.services.errors import Invalid
from predictor.web.forms import Form, PasswordField


class OAuthClientForm(forms.ModelForm):
    """Edits a row that has a `client_id`, a `sealed_secret` and `other_addresses`."""

    use_required_attribute = Form.use_required_attribute
    secret = PasswordField(
        "Client secret", "new-password", required=False, help_text="Leave it empty for a public client."
    )
    clear_secret = forms.BooleanField(label="Clear the stored secret, for a public client", required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.sealed_secret:
            self.fields["secret"].help_text = "Leave it empty to keep the stored one."
        else:
            del self.fields["clear_secret"]

    def clean_other_addresses(self) -> str:
        return checked_addresses(self.cleaned_data["other_addresses"].split())

    def set_secret(self, *, address_field: str) -> None:
        """Stores, clears or keeps the secret. A stored one is never kept for a new address or client."""
        moved = {address_field, "client_id", "other_addresses"} & set(self.changed_data)
        secret, clear = self.cleaned_data["secret"].strip(), self.cleaned_data.get("clear_secret")
        if secret and clear:
            raise Invalid("Enter a new secret or clear the stored one, but not both.", field="secret")
        if secret or clear:
            self.instance.sealed_secret = secret and encryption.seal(secret)
        elif self.instance.sealed_secret and moved:
            raise Invalid(
                "Enter the secret again, since the client or its addresses changed.", field="secret"
            )


def checked_addresses(addresses: list[str]) -> str:
    """Checks addresses that an admin typed, and returns them one to a line."""
    try:
        for address in addresses:
            outbound.check_address(address)
    except Invalid as refusal:
        raise forms.ValidationError(str(refusal)) from None
    return "\n".join(addresses)
