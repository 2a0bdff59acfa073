"""Read a whole problem or answer: take off what surrounds the mathematics, and give letters meanings."""

import re
from collections.abc import Mapping

from ladder.errors import UnreadableError
from ladder.integration.expression import (
    INFINITY,
    ONE,
    SERIES,
    Call,
    Constant,
    E,
    Expression,
    Integral,
    Number,
    Symbol,
    call,
    free_symbols,
)
from ladder.integration.notation.parser import MOST_DEPTH, Parser, is_condition, too_deep

MOST_CHARACTERS = 10_000
CONSTANT_OF_INTEGRATION = "C"

_NAMED_LETTERS = {"e": E, "E": E, "i": Constant("I"), "I": Constant("I")}
_CODE_FENCE = re.compile(r"```(?:python|py|latex|tex|math|text)?|`")
_LEAD_IN = re.compile(
    r"(?![A-Za-z ,'*]{0,80}(?:\b(?i:not|no|never|wrong|incorrect|false)\b|n't))"
    r"(?:\*\*)?[A-Za-z][A-Za-z ,']{0,80}(?::| is\b:?| equals\b)(?:\*\*(?= ))?"
    r"|(?:Evaluate|Compute|Find|Calculate|Integrate|Thus|Therefore|Hence|So),? (?![(\[])"
)
_ENVIRONMENT = re.compile(r"\\(?:begin|end)\{(?:align(?:ed)?|equation|gather|split)\*?\}|&(?==)")
_ABOUT_THE_CONSTANT = re.compile(
    r"""(?:,\s{0,2})?(?:\\q?quad\s{0,2})?\(?
    (?: (?:where|with)\ \W{0,3}[Cc]\W{0,3}\ [A-Za-z\ ]{0,40}constant[A-Za-z\ ]{0,40}
      | (?:where\ )?[Cc]\ ?(?:\\in|∈)\ ?(?:\\mathbb\{R\}|ℝ|R)
    )\)?(?=[$.]{0,3}$)""",
    re.VERBOSE,
)
# Each of these is read so only when it is the whole answer. Elsewhere it is a list, or a product.
_GROUPED_DIGITS = re.compile(r"-?[1-9][0-9]{0,2}(?:(?:,|\{,\}|\\,)[0-9]{3})+(?:\.[0-9]+)?")
_MIXED_NUMBER = re.compile(
    r"(-?)([0-9]+)\s*([¼-¾⅐-⅞]|\\[dt]?frac\s*(?:[0-9]{2}|\{[0-9]+\}\{[0-9]+\})|(?<= )[0-9]+/[0-9]+)"
)
_LABEL = re.compile(r"[\s$]*(?:\\[(\[]\s*)?[A-Za-z](?:\s*(?:\\left)?\(\s*\\?[^\W\d]+\s*(?:\\right)?\))?\s*=")
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_PROSE = re.compile(
    r"(?:[\s.,:;$*]|\\[()\[\]]|(?!(?i:or|not|alternatively|maybe|wrong|incorrect|minus|negative|twice|half|plus|times)\b)[A-Za-z']{2,}\b)*"
)


def read_problem(text: str) -> Integral:
    """Read an integral or a bare integrand in one variable, or raise `UnreadableError` with the cause."""
    parser = Parser(_unwrapped(text))
    node = parser.relation()
    parser.expect("end")
    _check_shape(node.args if isinstance(node, Call) and node.name == "Integral" else (node,))
    bounds: list[Expression] = []
    match node, parser.differentials:
        case Call("Integral", (integrand, Symbol(variable), *bounds)), []:
            pass
        case Call("Integral", (integrand,)), []:
            variable = _implied_variable(integrand)
        case integrand, []:
            variable = _implied_variable(integrand)
        case integrand, [variable] if not isinstance(node, Call) or node.name != "Integral":
            pass
        case _:
            raise UnreadableError("it has more than one differential")
    named = _NAMED_LETTERS | ({"e": call("exp", ONE)} if variable == "E" else {})
    integrand = _resolved(integrand, named | {variable: Symbol(variable)})
    if not bounds:
        return Integral(integrand, variable)
    lower, upper = (_resolved(bound, _NAMED_LETTERS) for bound in bounds)
    return Integral(integrand, variable, (lower, upper))


def read_answer(text: str, integral: Integral) -> tuple[Expression, ...]:
    """Return the forms in which an answer is given. `a = b` has two, and is right only if both are.

    The constant of integration, however it was written, is the symbol `C`, unless that is the variable.
    """
    parser = Parser(_unwrapped(text))
    parser.accept("≈") or parser.accept("=")
    forms = [parser.relation()]
    while parser.accept("="):
        forms.append(parser.relation())
    if parser.accept("≈"):
        forms.append(parser.relation())
    parser.expect("end")
    if parser.differentials:
        raise UnreadableError("it holds a differential")
    if len(forms) > 1 and isinstance(forms[0], Call) and forms[0].name == "Integral":
        del forms[0]
    _check_shape(tuple(forms), is_answer=True)
    letters: dict[str, Expression] = dict(_NAMED_LETTERS)
    if integral.bounds is None:
        constant = ONE if integral.variable == CONSTANT_OF_INTEGRATION else Symbol(CONSTANT_OF_INTEGRATION)
        letters |= {"C": constant, "c": constant, integral.variable: Symbol(integral.variable)}
    return tuple(_resolved(form, letters) for form in forms)


def _unwrapped(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise UnreadableError(f"it is longer than {MOST_CHARACTERS:,} characters")
    text = _ENVIRONMENT.sub(" ", _CODE_FENCE.sub(" ", text)).strip()
    if "box" in text:
        text = _sole_box(text)
    if "constant" in text or "R" in text or "ℝ" in text:
        text = _ABOUT_THE_CONSTANT.sub("", text)
    text = _without_marks(text)
    if lead_in := _LEAD_IN.match(text):
        text = _without_marks(text[lead_in.end() :])
    if label := _LABEL.match(text):
        text = _without_marks(text[label.end() :])
    if not text:
        raise UnreadableError("it is empty")
    if _GROUPED_DIGITS.fullmatch(text):
        return re.sub(r"[{},\\]", "", text)
    mixed = _MIXED_NUMBER.fullmatch(text)
    return mixed.expand(r"\1(\2 + \3)") if mixed else text


def _without_marks(text: str) -> str:
    """Take off Markdown emphasis, quotes, the delimiters of display mathematics and a sentence's end."""
    while True:
        bare = text.strip().strip("$").removesuffix("\\]").removesuffix("\\)").rstrip(",;")
        bare = bare if bare.endswith("..") else bare.removesuffix(".")
        if len(bare) > 1 and bare[0] == bare[-1] and bare[0] in "*_\"'":
            bare = bare[1:-1]
        if bare == text:
            return text
        text = bare


def _sole_box(text: str) -> str:
    """Return what is boxed, if every box holds the same and only words stand around them."""
    boxed, around, end = set(), [], 0
    while box := _BOX.search(text, end):
        around.append(text[end : box.start()])
        end, depth = box.end(), 1
        while depth and end < len(text):
            depth += (text[end] == "{") - (text[end] == "}")
            end += 1
        if depth:
            return text
        boxed.add(text[box.end() : end - 1].strip())
    if len(boxed) > 1:
        raise UnreadableError("it boxes two different answers")
    return boxed.pop() if boxed and _PROSE.fullmatch(" ".join([*around, text[end:]])) else text


def _implied_variable(integrand: Expression) -> str:
    letters = free_symbols(integrand)
    candidates = letters - _NAMED_LETTERS.keys() or letters & {"i"} or {"x"}
    if len(candidates) > 1:
        raise UnreadableError(f"a problem has one variable, and this has {' and '.join(sorted(candidates))}")
    return candidates.pop()


def _check_shape(values: tuple[Expression, ...], depth: int = 0, *, is_answer: bool = False) -> None:
    """Refuse whatever the grammar lets through that is not a number: lists, conditions, inner integrals."""
    if depth > MOST_DEPTH:
        raise too_deep()
    for node in values:
        if isinstance(node, Number | Symbol):
            continue
        if is_condition(node):
            raise UnreadableError("a condition stands where a value should be")
        if isinstance(node, Constant):
            if is_answer and node == INFINITY:
                raise UnreadableError("it is not finite")
            continue
        inner = node.args
        if node.name == "Tuple":
            raise UnreadableError("a list stands where one value should be" if inner else "it is empty")
        if node.name == "Integral" or (is_answer and node.name == "Derivative"):
            raise UnreadableError(f"it holds an unevaluated {node.name.lower()}")
        if node.name == "Piecewise":
            inner = (*inner[::2], *(side for test in inner[1::2] for side in _compared(test, depth)))
        elif node.name == "hyper":
            inner = (*(item for row in inner[:2] if isinstance(row, Call) for item in row.args), inner[2])
        elif node.name in SERIES and inner[3] == INFINITY:
            inner = inner[:3]
        _check_shape(inner, depth + 1, is_answer=is_answer)


def _compared(condition: Expression, depth: int) -> tuple[Expression, ...]:
    if depth > MOST_DEPTH:
        raise too_deep()
    if not is_condition(condition):
        raise UnreadableError("a value stands where a condition should be")
    if not isinstance(condition, Call):
        return ()
    if condition.name in ("And", "Or"):
        return tuple(side for part in condition.args for side in _compared(part, depth + 1))
    return condition.args


def _resolved(node: Expression, letters: Mapping[str, Expression]) -> Expression:
    """Replace each letter by its meaning, and write powers of e as `exp`."""
    if isinstance(node, Symbol):
        if node.name not in letters:
            raise UnreadableError(f"it has the stray symbol {node.name}")
        return letters[node.name]
    if not isinstance(node, Call):
        return node
    if node.name in SERIES:
        term, index, *limits = node.args
        inner = {**letters, **dict.fromkeys(free_symbols(index), index)}
        return call(node.name, _resolved(term, inner), index, *(_resolved(end, letters) for end in limits))
    args = tuple([_resolved(arg, letters) for arg in node.args])
    if node.name == "Derivative" and not isinstance(args[1], Symbol):
        raise UnreadableError("a derivative is taken by something other than the variable")
    return call("exp", args[1]) if node.name == "Pow" and args[0] is E else Call(node.name, args)
