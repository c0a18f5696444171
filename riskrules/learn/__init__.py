"""From a table to a model: bins, histogram sources, the grower, pruning and the learners."""
