"""The model in use today: reading its column, validating it, and setting the new models beside it."""
