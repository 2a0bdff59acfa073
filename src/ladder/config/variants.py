"""How variants are written and screened."""

from ladder.config.section import Section


class VariantsConfig(Section):
    pass


class ScreenConfig(Section):
    pass
