"""How a problem is put to the model, and how its answer is found."""

from typing import Self

from pydantic import ConfigDict, PositiveInt, model_validator

from ladder.config.passed_on import TemplateKwargs
from ladder.config.section import ProblemTemplate, Section
from ladder.prompts import Chat, Style


class PromptConfig(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    style: Style = "chat"
    """`chat` asks for answer tags, as in the paper. `completion` shows examples to a very small model."""
    solve: ProblemTemplate | None = None
    """Replaces the domain's prompt for solving `{problem}`."""
    max_new_tokens: PositiveInt = 1024
    """The longest attempt. A cut-off one earns nothing. [Reasoning](samplers.md#reasoning) gets more."""
    system: str | None = None
    """With `chat`, the system prompt for solving, by default the chat template's own."""
    chat_template_kwargs: TemplateKwargs | None = None
    """With `chat`, variables of the chat template, such as `{enable_thinking: false}`."""
    accept_boxed: bool = True
    r"""With `chat`, a `\boxed{}` answer counts if there is no tag. It never earns the format reward."""

    @model_validator(mode="after")
    def _chat_settings_have_a_chat(self) -> Self:
        if self.style != "chat" and self.chat != Chat():
            raise ValueError("`system` and `chat_template_kwargs` need `style: chat`")
        return self

    @property
    def chat(self) -> Chat:
        return Chat(self.system, self.chat_template_kwargs or {})
