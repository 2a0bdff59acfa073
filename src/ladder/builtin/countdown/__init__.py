"""Countdown: reach a target from given numbers, each used once. Only the domain registry knows it."""
