"""The ways of verifying an answer."""
