"""The one way of writing an expression, so that a model has nothing to learn about order or brackets."""

from collections.abc import Iterator

from ladder.builtin.countdown.expression import Expression, numbers_in

SUM, PRODUCT = "+-", "*/"


def write(expression: Expression) -> str:
    """Write it with the largest numbers first, as a puzzle lists them, and with no needless bracket.

    The same terms or factors then give the same text: `19-(35-44)` and `44+19-35` are both `44-35+19`.
    """
    if isinstance(expression, int):
        return str(expression)
    chain = SUM if expression.operator in SUM else PRODUCT
    links = [
        (sorted(numbers_in(part), reverse=True), is_direct, _operand(part, chain))
        for part, is_direct in _links(expression, chain, is_direct=True)
    ]
    links.sort(reverse=True)
    # What is subtracted, or divides, cannot open the chain.
    *_, first = links.pop(next(at for at, (_, is_direct, _) in enumerate(links) if is_direct))
    direct, inverse = chain[0], chain[1]
    return first + "".join((direct if is_direct else inverse) + text for _, is_direct, text in links)


def _links(expression: Expression, chain: str, *, is_direct: bool) -> Iterator[tuple[Expression, bool]]:
    """Yield each term with whether it is added, or each factor with whether it multiplies."""
    if isinstance(expression, int) or expression.operator not in chain:
        yield expression, is_direct
    else:
        yield from _links(expression.left, chain, is_direct=is_direct)
        yield from _links(expression.right, chain, is_direct=is_direct == (expression.operator == chain[0]))


def _operand(part: Expression, chain: str) -> str:
    return f"({write(part)})" if chain == PRODUCT and not isinstance(part, int) else write(part)
