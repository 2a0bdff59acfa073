"""The domain of integrals in one variable."""
