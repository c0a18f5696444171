"""SQL in every dialect and form, and the checks that execute it."""
