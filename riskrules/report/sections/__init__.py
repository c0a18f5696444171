"""The report's chapters: headings, notes and charts for the frames that `evaluate` returns."""
