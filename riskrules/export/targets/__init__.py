"""Exports other than SQL: a Python module, PMML and ZEN's decision model."""
