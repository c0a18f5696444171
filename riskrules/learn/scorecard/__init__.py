"""Fitting the points scorecard: merged bins, selection and regression."""
