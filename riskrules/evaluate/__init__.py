"""Counts loans by what a model gives them, and turns the counts into keyed frames and findings."""
