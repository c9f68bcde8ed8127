"""What the forms for a sign-on provider and for a record system share: HeartDSS is a client of each."""

from typing import Any

from django import forms

from predictor.ehr import outbound
from predictor.services import encryption
from predictor.services.errors import Invalid
from predictor.web.forms import Form, PasswordField


class OAuthClientForm(forms.ModelForm):
    """For a row with a `client_id`, a `sealed_secret` and `other_addresses`."""

    use_required_attribute = Form.use_required_attribute
    secret = PasswordField(
        "Client secret", "new-password", required=False, help_text="Leave it empty for a public client."
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.sealed_secret:
            self.fields["secret"].help_text = "Leave it empty to keep the stored one."

    def clean_other_addresses(self) -> str:
        return checked_addresses(self.cleaned_data["other_addresses"].split())

    def set_secret(self, *, address_field: str) -> None:
        """A stored secret is never sent to a new address, or for a new client."""
        moved = {address_field, "client_id", "other_addresses"} & set(self.changed_data)
        if secret := self.cleaned_data["secret"].strip():
            self.instance.sealed_secret = encryption.seal(secret)
        elif self.instance.sealed_secret and moved:
            raise Invalid(
                "Enter the secret again, since the client or its addresses changed.", field="secret"
            )


def checked_addresses(addresses: list[str]) -> str:
    try:
        for address in addresses:
            outbound.check_address(address)
    except Invalid as refusal:
        raise forms.ValidationError(str(refusal)) from None
    return "\n".join(addresses)
