"""Scoring a model on test problems."""
