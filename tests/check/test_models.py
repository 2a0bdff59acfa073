import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model

from ladder.check.memory import kept_for_backward
from ladder.check.models import EmptyModel
from ladder.check.text import describe
from ladder.sampling.models import load_model
from ladder.storage.outline import model_outline
from ladder.trainer.packing import score_pack


@pytest.fixture(scope="module")
def shape(tiny_model):
    return EmptyModel(str(tiny_model)).shape


def test_the_shape_is_that_of_the_loaded_model(tiny_model, shape):
    model = load_model(str(tiny_model), torch.float32)
    cache = model(torch.tensor([[1, 2, 3]]), use_cache=True).past_key_values

    assert shape.parameters == model.num_parameters()
    assert 3 * shape.cached == sum(layer.keys.numel() + layer.values.numel() for layer in cache.layers)
    assert shape.stored_bytes == pytest.approx((tiny_model / "model.safetensors").stat().st_size, rel=0.02)


def test_the_activations_are_what_autograd_keeps_of_a_packed_pass(tiny_model, shape):
    model, kept = load_model(str(tiny_model), torch.float32), {}
    weights = {weight.untyped_storage().data_ptr() for weight in model.parameters()}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        scores = score_pack(model, [(1,) * 101, (2,) * 101], [1, 1], model.device, temperature=1.0)

    assert scores[0].requires_grad
    measured = sum(size for place, size in kept.items() if place not in weights)
    assert shape.layers * kept_for_backward(shape, 200, 4) == pytest.approx(measured, rel=0.1)


def test_an_adapter_on_the_hub_is_measured_by_its_base_and_no_weights_are_downloaded(
    hub, tiny_model, shape, tmp_path
):
    adapted = get_peft_model(load_model(str(tiny_model), torch.float32), LoraConfig(r=2))
    adapted.peft_config["default"].base_model_name_or_path = "team/measured-base"
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    hub.push("team/measured-base", tiny_model)
    hub.push("team/measured-adapter", tmp_path / "adapter", branch="v1")

    assert EmptyModel("team/measured-adapter@v1").shape == shape
    assert "config.json" in hub.downloads
    assert not [name for name in hub.downloads if name.endswith(".safetensors")]


@pytest.mark.slow
@pytest.mark.parametrize("place", ["s3", "registry"])
def test_a_remote_model_is_measured_without_its_weights(place, request, tiny_model, shape, tmp_path):
    packaged = tmp_path / "packaged"
    shutil.copytree(tiny_model, packaged / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    shutil.copytree(
        tiny_model, packaged / "components/tokenizer", ignore=shutil.ignore_patterns("*.safetensors")
    )
    (packaged / "MLmodel").write_text("flavors: {}")
    if place == "s3":
        s3 = request.getfixturevalue("s3")
        s3.put_folder("run/model", tiny_model)
        uri = f"{s3.uri}/run"
    else:
        client = request.getfixturevalue("tracking")
        run = client.create_run("0").info
        client.log_artifacts(run.run_id, str(packaged), "packaged")
        client.create_registered_model("measured")
        version = client.create_model_version("measured", f"{run.artifact_uri}/packaged", run.run_id)
        uri = f"models:/measured/{version.version}"
    (tmp_path / "scratch").mkdir()

    names = {path.name for path in model_outline(uri, tmp_path / "scratch").iterdir()}

    assert {"config.json", "tokenizer.json"} <= names
    assert "model.safetensors" not in names
    assert EmptyModel(uri).shape == shape


def test_a_model_that_cannot_be_had_leaves_the_sizes_unknown_and_the_work_counted(hub, forecast):
    found = forecast("model=team/gated", is_here=True)

    assert [concern.is_fatal for concern in found.concerns if "HF_TOKEN" in concern.text] == [True]
    assert "Memory and disk are unknown, for the reason below." in describe(found)
    assert found.work


def test_a_served_writer_is_not_looked_for_and_takes_nothing_here(forecast):
    served = "variants.writer={model: served, sampler: {backend: openai, url: 'http://127.0.0.1:1/v1'}}"
    found = forecast("variants.rule_share=0", "train.learning_rate=1e-4", served)

    assert found.scope.writer is None
    assert not found.concerns
    assert "writing" in {work.name for work in found.work}
    assert "writing" not in {need.stage for need in found.needs}
