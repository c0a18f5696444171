"""The commands, as functions: the only code that knows every stage."""
