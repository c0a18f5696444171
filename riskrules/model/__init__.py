"""Immutable models. Each is its rule tables and the steps that combine them; no other package asks for its kind."""
