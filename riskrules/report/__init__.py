"""Audit tables as a workbook, a page and text. Computes no statistics."""
