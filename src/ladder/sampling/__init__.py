"""One interface to every way of getting completions from a model."""
