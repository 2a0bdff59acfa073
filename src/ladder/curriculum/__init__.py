"""Writing trees of easier variants, and screening them."""
