"""Files, databases and frames as named columns, without the lines that are no loans."""
