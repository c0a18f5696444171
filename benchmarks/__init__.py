"""Speed, memory and accuracy beside other libraries. Run `python -m benchmarks` from the repository's root."""
