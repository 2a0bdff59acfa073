"""The units that are told apart. Any other word after a number only names what was counted."""

from collections.abc import Sequence
from fractions import Fraction

FACTORS = {
    "percent": Fraction(1, 100),
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}

# Each entry is a unit and its other spellings. A plural in -s needs none.
_SPELLINGS = """
    meter metre m, centimeter centimetre cm, millimeter millimetre mm, kilometer kilometre km,
    nanometer nm, micrometer microm, inch inches, foot feet ft, yard yd, mile mi, gram g, kilogram kg,
    milligram mg, pound lb, ounce oz, ton, liter litre l, milliliter millilitre ml, gallon gal,
    second sec s, minute min, hour hr h, day, week, month, year yr, dollar usd, cent, degree deg °,
    radian rad, celsius, fahrenheit, kelvin, newton, joule, watt, volt, hertz hz, ev, am, pm, percent %,
    dozen, hundred, thousand, million, billion, trillion"""
_UNITS = {spelling: entry.split()[0] for entry in _SPELLINGS.split(",") for spelling in entry.split()}
_UNITS |= {"mph": "mile hour", "kph": "kilometer hour", "kmph": "kilometer hour"}
_CAPITALS = {"C": "celsius", "F": "fahrenheit", "K": "kelvin", "N": "newton", "J": "joule", "W": "watt"}
_CAPITALS |= {"V": "volt", "L": "liter", "Å": "angstrom"}
_POWERS_BEFORE = {"square": "^2", "sq": "^2", "cubic": "^3"}
_POWERS_AFTER = {"squared": "^2", "^2": "^2", "cubed": "^3", "^3": "^3"}
_JOINERS = frozenset({"per", "/", "*", "a", "an", "^-1"})


def unit_of(word: str) -> str | None:
    if len(word) == 1:
        return _CAPITALS.get(word) or _UNITS.get(word)
    word = word.lower()
    return _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 2 else None)


def read_units(words: Sequence[str]) -> str:
    """Return the units that the words begin with: `square feet of tile` gives `foot^2`."""
    units: list[str] = []
    power = ""
    for word in words:
        unit = unit_of(word)
        if unit:
            units.append(unit + power)
            power = ""
        elif word in _POWERS_BEFORE:
            power = _POWERS_BEFORE[word]
        elif word in _POWERS_AFTER and units:
            units[-1] += _POWERS_AFTER[word]
        elif word not in _JOINERS:
            break
    return " ".join(units)


def split_factor(units: str) -> tuple[str | None, list[str]]:
    """Return the one of `FACTORS` that is among the units, and the others."""
    names = units.split()
    factor = next((name for name in names if name in FACTORS), None)
    if factor:
        names.remove(factor)
    return factor, names
