"""Immutable models: the input schema, conditions, trees, scorecards, ensembles and their JSON store."""
