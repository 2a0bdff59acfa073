"""How the policy is trained."""

from ladder.config.section import Section


class TrainConfig(Section):
    pass
