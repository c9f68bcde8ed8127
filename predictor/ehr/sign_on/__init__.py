"""Single sign-on with an OpenID Connect provider. docs/sign-on.md describes it."""
