"""A language model teaches itself problems it cannot yet solve."""
