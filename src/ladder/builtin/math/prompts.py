"""How a model is asked for the answer. It writes no variants, as a new problem would have no key."""

from ladder.domain import Prompts

PROMPTS = Prompts(
    solve_chat="""\
{problem}

Work step by step. Then give the final answer, and nothing else, between <answer> and </answer>. \
Simplify it, and write it as a number or in LaTeX.""",
    solve_completion=r"""Give the answer to each problem, simplified, as a number or in LaTeX.

Problem: A shelf holds 4 rows of 12 jars, and 9 are sold. How many are left?
Answer: 39

Problem: Two fair coins are tossed. What is the probability of at least one head?
Answer: \frac{3}{4}

Problem: {problem}
Answer:""",
)
