"""The paper that stands before the appendix: what a committee reads and signs."""
