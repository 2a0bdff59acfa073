"""The domain `math`: an answer is compared with a key, as a number or as LaTeX."""
