import json
import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

TOKENS = torch.tensor([[3, 1, 4, 1, 5]])


class Saved:
    """A model's folder, to be changed as other tools would have saved it."""

    def __init__(self, path, model):
        self.path, self.name = path, str(path)
        self.logits = model.eval()(TOKENS).logits.detach()

    def is_same_as(self, model):
        return torch.allclose(model(TOKENS).logits, self.logits, atol=1e-4)

    def edit(self, file, **settings):
        (self.path / file).write_text(json.dumps(json.loads((self.path / file).read_text()) | settings))
        return self

    def edit_weights(self, edit):
        [file] = self.path.glob("*.safetensors")
        save_file(edit({key: weight.clone() for key, weight in load_file(file).items()}), file)
        return self


@pytest.fixture
def checkpoint(tiny_model, tmp_path):
    def save(name="checkpoint", *, seed=1, **settings):
        torch.manual_seed(seed)
        shape = AutoConfig.from_pretrained(tiny_model, **settings)
        model = AutoModelForCausalLM.from_config(shape)
        model.save_pretrained(shutil.copytree(tiny_model, tmp_path / name))
        return Saved(tmp_path / name, model)

    return save


@pytest.fixture
def adapter(tiny_model, tmp_path):
    """Saves an adapter as PEFT does, with no tokenizer unless tokens were added."""

    def save(base=tiny_model, *, added=(), embeddings="auto", **lora):
        torch.manual_seed(0)
        model, folder = AutoModelForCausalLM.from_pretrained(base), tmp_path / "adapter"
        if added:
            tokenizer = AutoTokenizer.from_pretrained(base)
            tokenizer.add_tokens(list(added))
            tokenizer.save_pretrained(folder)
            model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        settings = {"target_modules": ["q_proj", "v_proj"], "init_lora_weights": False} | lora
        adapted = get_peft_model(model, LoraConfig(r=2, task_type="CAUSAL_LM", **settings))
        for weight in adapted.parameters():
            weight.data += 0.05 * torch.randn_like(weight) * weight.requires_grad
        adapted.save_pretrained(folder, save_embedding_layers=embeddings)
        return Saved(folder, adapted)

    return save
