"""Training rows become bin codes: column statistics, round cuts and bins."""
