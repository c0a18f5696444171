"""From a model and its samples to tables and findings."""
