"""From a model to SQL, Python and rule-engine formats."""
