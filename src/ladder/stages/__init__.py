"""The steps of a run. Each is a function from a config and input paths to files."""
