"""Test-time RL on one problem at a time, and its baseline."""
