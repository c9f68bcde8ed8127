"""The pages: parse, call a service, present."""
