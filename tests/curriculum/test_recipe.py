from itertools import pairwise

import pytest

from ladder.config.sections import PromptConfig, SamplerConfig
from ladder.curriculum.proposals import Level
from ladder.curriculum.sources.library import shipped_library, write_library
from ladder.curriculum.sources.model_writer import Recipe
from ladder.data import Variant
from ladder.domain import load_domain
from ladder.prompts import Chat

SERVER = {"backend": "openai", "url": "http://localhost:8000/v1"}
PARENTS = [Variant(id=name, problem=text, root="a") for name, text in [("a", "1 + 2"), ("b", "3 + 4")]]


def orders(config, budget):
    domain = load_domain(config.domain)
    level = Level(PARENTS, budget, config.variants.temperatures, seed=0)
    return Recipe(config, domain).orders(level, shipped_library(domain))


def test_the_budget_goes_to_the_parents_in_batches_of_ten(configure):
    made = orders(configure(), 35)
    assert [(order.parent.id, order.count) for order in made] == [("a", 10), ("a", 10), ("b", 10), ("b", 5)]
    assert len({order.request.seed for order in made}) == 4


def test_the_temperature_cycles(configure):
    temperatures = [order.request.temperature for order in orders(configure(), 90)]
    assert set(pairwise(temperatures)) == {(0.8, 1.0), (1.0, 1.2), (1.2, 1.4), (1.4, 0.8)}


def test_a_prompt_shows_what_its_order_records(configure):
    made = orders(configure(), 10_000)
    assert {len(order.transformations) for order in made} == {3, 4, 5}
    assert sum(order.effect == "equivalent" for order in made) == pytest.approx(300, abs=50)
    for order in made:
        shown = [order.parent.problem, order.persona, order.effect, *order.transformations]
        assert all(part in order.request.prompt for part in shown)
        assert all(text.startswith("Drop") == (order.effect == "easier") for text in order.transformations)


@pytest.mark.parametrize(
    "settings",
    [
        {"transformations": [0, 0], "personas": [], "equivalent_share": 0},
        {"writer": {"prompt": r"Simplify \boxed{x}: {problem}"}},
        {"style": "completion"},
    ],
)
def test_a_part_that_is_switched_off_or_has_no_place_in_the_prompt_is_not_recorded(configure, settings):
    made = orders(configure(**settings), 200)
    assert {(order.effect, order.transformations, order.persona) for order in made} == {("easier", (), None)}


def test_the_config_replaces_the_prompt(configure):
    [order] = orders(configure(writer={"prompt": r"{count} like \boxed{x}: {problem}"}), 4)
    assert order.request.prompt == r"4 like \boxed{x}: 1 + 2"


def test_the_completion_style_asks_for_one_variant_a_sample(configure):
    [order] = orders(configure(style="completion"), 7)
    assert (order.request.style, order.request.count) == ("completion", 7)


@pytest.mark.parametrize(
    ("writer", "chat"),
    [
        ({}, Chat(None, {"enable_thinking": False})),
        ({"model": "another"}, Chat()),
        ({"system": "Set problems.", "chat_template_kwargs": {}}, Chat("Set problems.")),
    ],
)
def test_the_writer_inherits_only_the_variables_of_its_own_template(configure, pupil, writer, chat):
    prompt = PromptConfig(system="Solve it.", chat_template_kwargs={"enable_thinking": False})
    config = configure(writer=writer).model_copy(update={"prompt": prompt})
    write_library(config, load_domain(config.domain), pupil)
    requests = [*pupil.requests, *(order.request for order in orders(config, 4))]
    assert [request.chat for request in requests] == [chat] * 3


@pytest.mark.parametrize(
    ("style", "writer", "sampler", "min_p"),
    [
        ("chat", {}, {"backend": "vllm"}, 0.05),
        ("chat", {"min_p": 0}, {}, 0),
        ("chat", {}, SERVER, 0.05),
        ("chat", {"model": "another", "sampler": SERVER}, {}, 0.05),
        ("chat", {"min_p": 0.1}, SERVER, 0.1),
        ("completion", {}, {}, 0),
        ("completion", {"min_p": 0.1}, {}, 0.1),
    ],
)
def test_min_p_is_on_by_default_only_for_a_chat_writer(configure, pupil, style, writer, sampler, min_p):
    config = configure(style, writer=writer).model_copy(update={"sampler": SamplerConfig(**sampler)})
    if style == "chat":
        write_library(config, load_domain(config.domain), pupil)
    requests = [*pupil.requests, *(order.request for order in orders(config, 40))]
    assert {request.min_p for request in requests} == {min_p}


def test_the_librarys_prompt_shows_shipped_transformations_of_the_effect_that_it_asks_for(configure, pupil):
    config = configure(library={"prompt": "List ways like\n{examples}"})
    write_library(config, load_domain(config.domain), pupil)
    easier, equivalent = (request.prompt.splitlines()[1:] for request in pupil.requests)
    assert easier == ["- Drop term 1.", "- Drop term 2.", "- Drop term 3."]
    assert equivalent[0] == "- Add 1 to term 1."


def test_a_prompt_with_no_transformation_to_show_leaves_the_choice_to_the_writer(configure):
    [order] = orders(configure(transformations=[0, 0]), 4)
    assert "- Any change that you see fit." in order.request.prompt
