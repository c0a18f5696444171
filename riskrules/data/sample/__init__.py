"""The typed table of a run, with the outcome, role and sample of each row and the choice of features."""
