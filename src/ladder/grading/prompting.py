"""How a run asks for an answer, for the sampler and for the reward functions that look at the prompt."""

from functools import partial

from ladder.config import Config
from ladder.domain.trl_functions import Context
from ladder.prompts import Chat, fill


def solving_template(config: Config) -> str:
    """Return the prompt that asks for an answer, with `{problem}` still in it."""
    prompts = config.load_domain().prompts
    own = prompts.solve_chat if config.prompt.style == "chat" else prompts.solve_completion
    return config.prompt.solve or own


def trl_context(config: Config) -> Context:
    chat = config.prompt.chat if config.prompt.style == "chat" else None
    return Context(partial(_prompt, solving_template(config), chat), steps=config.train.steps)


def _prompt(template: str, chat: Chat | None, problem: str) -> str | list[dict[str, str]]:
    text = fill(template, problem=problem)
    return chat.messages(text) if chat else text
