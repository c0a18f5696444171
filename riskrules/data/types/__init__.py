"""Cells as values: numbers, dates and spellings, read the same way in training and ever after."""
