"""How a recording becomes lines in the repository. Start with `pipeline`."""
