"""From the formulas in a config to the expressions that a model stores."""
