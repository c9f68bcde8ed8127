"""Signs people in through the hospital's OpenID Connect provider. See docs/sign-on.md."""
