"""Jinja templates and the message catalogue; installed as riskrules.templates."""
