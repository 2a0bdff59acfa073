"""What to practise on: a growing forest of problems, each with a pass rate and perhaps a verified answer.

Sources propose problems and answers, one gate admits them, and training draws from what was admitted.

    curriculum.py      what the trainer calls: `draw`, `observe`, `sft_examples`, `state_dict`, `metrics`
    sources/           the model writer, the domain's rules, answer keys and hindsight. A new one goes there.
    gate.py            read, fingerprint, leak, duplicate, verify. `leaks.py` has the rule for leaks.
    forest.py          what the gate has admitted in training. `findings.py` is how it is stored.
    replay_buffer.py   the verified answers, which are the supervised loss's examples
    draws.py           draws a step's problems by the estimates of `pass_rates.py`
    hint_draws.py      gives failing roots the least help that they need. `hints.py` makes the hints.
    solutions.py       verifies worked solutions, and chooses those that the supervised loss takes
    likeness.py        draws problems that resemble the roots, where no pass rate can guide, by `shapes.py`

Before step 1, the stage in `generation.py` has the writers grow a tree under each root (`tree_growth.py`),
and may observe the policy on it with no update (`probing.py`). The stage in `screening.py` then puts all the
trees and the user's own variants through the gate together.
"""
