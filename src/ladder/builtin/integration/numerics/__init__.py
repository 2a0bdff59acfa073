"""Values, zeros and integrals of trees, in ball arithmetic."""
