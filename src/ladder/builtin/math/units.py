"""The units that are told apart, and the labels: other words after a value, such as `eggs` or `east`."""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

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
    nanometer nm, micrometer micron microm, inch inches, foot feet ft, yard yd, mile mi, gram g, kilogram kg,
    milligram mg, pound lb, ounce oz, ton, liter litre l, milliliter millilitre ml, gallon gal,
    second sec s, minute min, hour hr h, day, week, month, year yr, dollar usd, cent, degree deg °,
    radian rad, celsius, fahrenheit, kelvin, newton, joule, watt, volt, hertz hz, ev, am, pm, percent %,
    dozen, hundred, thousand, million, billion, trillion, less fewer, acre, cup, quart, pint, angstrom,
    parsec pc, kpc, mpc, au, solarmass, solarluminosity, solarradius, arcsec, erg, dyne, kev, mev, gev, kj,
    kw, kwh, calorie cal, kcal, mole mol, pascal pa, kpa, atm, khz, mhz, ghz, ampere amp, coulomb, farad,
    tesla, gauss, ohm, kiloohm, megaohm"""
_UNITS = {spelling: entry.split()[0] for entry in _SPELLINGS.split(",") for spelling in entry.split()}
_UNITS |= {"mph": "mile hour", "kph": "kilometer hour", "kmph": "kilometer hour"}
_CAPITALS = {"C": "celsius", "F": "fahrenheit", "K": "kelvin", "N": "newton", "J": "joule", "W": "watt"}
_CAPITALS |= {"V": "volt", "L": "liter", "Å": "angstrom"}
_POWERS_BEFORE = {"square": "^2", "sq": "^2", "cubic": "^3"}
_POWERS_AFTER = {"squared": "^2", "^2": "^2", "cubed": "^3", "^3": "^3"}
_JOINERS = frozenset({"per", "/", "*", "a", "an", "^-1"})
_DIMENSIONS = (
    {
        "nanometer",
        "micrometer",
        "millimeter",
        "centimeter",
        "meter",
        "kilometer",
        "inch",
        "foot",
        "yard",
        "mile",
    },
    {"second", "minute", "hour", "day", "week", "month", "year"},
    {"milligram", "gram", "kilogram", "ounce", "pound", "ton"},
    {"milliliter", "liter", "cup", "pint", "quart", "gallon"},
    {"cent", "dollar"},
)
LABEL = "#"
"""Marks a label among the units of a value."""
_SAYS_NOTHING = re.compile("and|or|an?|the|to|of|in|due|each|total|units?|old|long|tall|wide|high|deep")
_PLURAL = re.compile(r".*(?<!s)(?<!ward)s|people|children|(?:wo)?men|teeth|mice|sheep|fish|dice")


def unit_of(word: str) -> str | None:
    if len(word) == 1:
        return _CAPITALS.get(word) or _UNITS.get(word)
    word = word.lower()
    if word.startswith("micro") and word not in _UNITS and len(word) == len("micro") + 1:
        return word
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


def read_labels(words: Sequence[str]) -> list[str]:
    """Return the words that are no unit: `km to the east` gives `east`, and `cups of flour` nothing."""
    labels: list[str] = []
    for before, word in pairwise(["", *words]):
        if word == "of" and not labels:
            break
        unit = unit_of(word)
        is_unit = unit or word in (*_POWERS_BEFORE, *_POWERS_AFTER, "per") or before in ("per", "/")
        if unit == "less":
            labels.append(unit)
        elif word.isalpha() and not (is_unit or _is_filler(word)):
            labels.append(word.lower())
    return labels


def _is_filler(word: str) -> bool:
    """A word with no vowel is a unit such as `rpm`, unless it is in capitals, as `NW` is."""
    is_abbreviation = not word.isupper() and not re.search("[aeiou]", word.lower())
    return is_abbreviation or _SAYS_NOTHING.fullmatch(word.lower()) is not None


def names_what_is_counted(labels: Sequence[str]) -> bool:
    """Whether they are like `red balls`, which an answer may leave out, and unlike `odd` or `loss`."""
    return len(labels) <= 2 and _PLURAL.fullmatch(labels[-1]) is not None


def measure_alike(unit: str, other: str) -> bool:
    return any({unit.partition("^")[0], other} <= dimension for dimension in _DIMENSIONS)


def split_labels(units: str) -> tuple[list[str], str]:
    """Return the labels that are among the units, and the rest."""
    names = units.split()
    labels = [name.removeprefix(LABEL) for name in names if name.startswith(LABEL)]
    return labels, " ".join(name for name in names if not name.startswith(LABEL))


def split_factor(units: str) -> tuple[str | None, list[str]]:
    """Return the one of `FACTORS` that is among the units, and the others."""
    names = units.split()
    factor = next((name for name in names if name in FACTORS), None)
    if factor:
        names.remove(factor)
    return factor, names
