"""The challengers: a random forest and gradient boosting."""
