"""The shipped domains. Each is found through the entry point group `ladder.domains`."""
