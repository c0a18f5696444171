"""Each command as one function: the only code that knows every stage, and the only code that writes outputs."""
