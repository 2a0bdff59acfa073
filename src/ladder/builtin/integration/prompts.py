"""What a model is told about integrals: the prompts, the personas and the shipped transformations."""

from ladder.domain import Effect, Prompts, Transformation

PROMPTS = Prompts(
    solve_chat="""\
Solve this integral: {problem}

Work step by step. Then give the final answer in SymPy notation, without the constant of integration, \
between answer tags, such as <answer>x**2/2</answer>.""",
    solve_completion="""\
integrate(3*x**2 + 1, x) = x**3 + x
integrate(5*cos(4*x), x) = 5*sin(4*x)/4
integrate(x*exp(x**2), x) = exp(x**2)/2
integrate(1/(2*x + 7), x) = log(2*x + 7)/2
integrate(sin(x), (x, 0, pi)) = 2
{problem} =""",
    write_chat="""\
A practice integral is made by editing the formula of a given one. Such a variant has a closed-form answer, \
only numbers as constants, and only functions that the given integral has. An easier variant is shorter than \
the given one, or has smaller numbers, and is never longer.

You are {persona}. Draw on these edits, and skip any that do not fit:
{transformations}

The given integral: {problem}

Write {count} variants of it, each {effect} in difficulty. Never repeat the given integral or an earlier \
variant: change other parts and other numbers each time. Reply with a numbered list and nothing else: no \
solutions, no comments, no LaTeX. Write each in SymPy notation, in the same form as the given integral, with \
any bounds inside the brackets.""",
    write_completion="""\
Each hard integral is followed by an easier one, made by removing or simplifying a part of it.

Hard: integrate(x**3*exp(5*x), x)
Easier: integrate(x*exp(5*x), x)

Hard: integrate((7*x + 4)/(x**2 + 6), x)
Easier: integrate(7*x/(x**2 + 6), x)

Hard: integrate(sin(3*x)**4*cos(3*x), x)
Easier: integrate(sin(x)*cos(x), x)

Hard: integrate(sqrt(6*x + 1) + x*log(x), x)
Easier: integrate(sqrt(6*x + 1), x)

Hard: {problem}
Easier:""",
    write_library="""\
A teacher makes a new practice integral by editing the formula of an old one. An easier edit removes or \
shrinks a part, an equivalent one swaps a part for another of its kind and adds nothing, and a harder one \
adds a part.

List {count} different {effect} edits, after which the integral still has a closed-form answer. Edits such \
as these:
{examples}

Each is one short sentence that says what to change in the integrand, and suits many integrands. Do not give \
methods of solving, formulas or examples. Reply with a numbered list, and nothing else.""",
)

PERSONAS = (
    "Euler, who looks for the pattern behind a formula",
    "Gauss, who strips a problem down to its one essential difficulty",
    "Leibniz, who sees a product rule in every product",
    "Weierstrass, who trusts a good substitution above all",
    "Hermite, who takes rational functions apart",
    "Fourier, who thinks in sines and cosines",
    "Noether, who looks for structure and symmetry",
    "Ramanujan, who delights in special cases",
    "a calculus teacher who introduces one idea at a time",
    "a coach who drills students for an integration contest",
)

_INSTRUCTIONS: dict[Effect, tuple[str, ...]] = {
    "easier": (
        "Lower an exponent.",
        "Drop one term of a sum.",
        "Drop one factor of a product.",
        "Replace a coefficient with a smaller one, or with 1.",
        "Simplify the denominator.",
        "Replace the numerator with the derivative of the denominator.",
        "Replace a function's argument with the bare variable.",
        "Remove the outermost function of a composition.",
        "Lower the degree of a polynomial.",
        "Make the substitution that the integral calls for, and pose what results.",
        "Pose the integral that is left after one integration by parts.",
        "Keep a single partial fraction.",
        "Simplify what stands under a root.",
        "Remove a shift, so that x + a becomes x.",
    ),
    "equivalent": (
        "Change the coefficients to others of the same size.",
        "Change the sign of one term.",
        "Shift the variable by a small whole number.",
        "Scale the variable by a small whole number.",
        "Swap a function for its co-function, such as sine for cosine.",
        "Swap trigonometric functions for hyperbolic ones, or the reverse.",
        "Change the base of an exponential or a logarithm.",
        "Change a constant in the denominator, keeping the kind of its roots.",
    ),
}

TRANSFORMATIONS = tuple(
    Transformation(instruction, effect) for effect, shelf in _INSTRUCTIONS.items() for instruction in shelf
)
