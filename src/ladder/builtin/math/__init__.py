"""The domain `math`: an answer is compared with a key, as a number or as LaTeX. No text is run as code.

`checker` has the steps. Text goes through `spelling`, `tokens`, `prose` and `parser` to become a `tree`.
`comparison` matches two trees, with `values` for their numbers and `unevaluated` for work that is left.

The grammar is not that of `integration`, in which a mixed number is a product and a set a fractional part.
"""
