"""Turns attempts into solved integrals, by differentiation and arithmetic. Nothing here integrates."""
