"""Growing and pruning one tree, for every algorithm."""
