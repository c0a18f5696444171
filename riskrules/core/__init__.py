"""What every layer may use: blocks of rows, samples, errors, text, threads and formulas."""
