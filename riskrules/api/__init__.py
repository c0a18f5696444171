"""The Python API: thin faces over the pipeline. `riskrules` itself offers their names."""
