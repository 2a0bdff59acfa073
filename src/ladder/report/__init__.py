"""The report of a run: one page that needs no network and runs no script."""
