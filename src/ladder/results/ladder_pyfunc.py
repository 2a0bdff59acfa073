"""The pyfunc of a registered model. This file is copied into the model, and runs where ladder is absent."""

import json
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

WEIGHTS, PROMPT = "model", "prompt.json"
# The domain that reads problems, and a copy of ladder's source for it.
READER, SOURCE = "reader.json", "ladder.zip"

log = logging.getLogger(__name__)


class Solver:
    """Gives the greedy reply to each problem."""

    def __init__(self, folder: Path, generation: dict[str, Any]) -> None:
        import transformers

        weights = folder / WEIGHTS
        architecture = json.loads((weights / "config.json").read_bytes())["architectures"][0]
        self._model = getattr(transformers, architecture).from_pretrained(weights, device_map="auto")
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(weights)
        self._prompt = json.loads((weights / PROMPT).read_bytes())
        self._read = _reader(folder)
        self._generation = generation

    def predict(self, problems: Any, params: dict[str, Any] | None = None) -> list[str]:
        """MLflow has made a data frame of the problems, as the signature says."""
        texts = [self._read(problem) for problem in problems.iloc[:, 0]]
        return [self._reply(text).strip() for text in texts]

    def _reply(self, problem: str) -> str:
        inputs = self._encode(self._prompt["template"].replace("{problem}", problem))
        output = self._model.generate(**inputs.to(self._model.device), **self._generation)
        ends = self._model.generation_config.eos_token_id or ()
        tokens = [token for token in output[0, inputs["input_ids"].shape[1] :].tolist() if token not in ends]
        reply: str = self._prompt["opening"] + self._tokenizer.decode(tokens)
        for stop in self._prompt["stop"]:
            reply = reply.partition(stop)[0]
        return reply

    def _encode(self, text: str) -> Any:
        if self._prompt["style"] == "completion":
            return self._tokenizer(text, return_token_type_ids=False, return_tensors="pt")
        messages = [{"role": "user", "content": text}]
        if self._prompt["system"] is not None:
            messages.insert(0, {"role": "system", "content": self._prompt["system"]})
        return self._tokenizer.apply_chat_template(
            messages,
            add_generation_prompt=True,
            return_dict=True,
            return_tensors="pt",
            **self._prompt["chat_template_kwargs"],
        )


def _reader(folder: Path) -> Callable[[str], str]:
    """Return the function that brings a problem to the form that the model was trained on."""
    if not (folder / READER).exists():
        return str.strip
    reader = json.loads((folder / READER).read_bytes())
    # It comes last, so that it never hides a ladder that is installed.
    sys.path.append(str(folder / SOURCE))
    from mlflow.exceptions import MlflowException

    from ladder.domain import code, load_domain
    from ladder.errors import LadderError, UnreadableError

    try:
        # Whoever loads a pyfunc has agreed to run the code that it names.
        domain = load_domain(code.trust(reader["domain"]), reader["options"])
    except LadderError as error:
        log.warning("Problems go to the model as they are typed, since its domain is missing. %s", error)
        return str.strip

    def read(text: str) -> str:
        try:
            return domain.read(text)
        except UnreadableError as error:
            message = f"Cannot read the problem {text[:80]!r}: {error}"
            raise MlflowException.invalid_parameter_value(message) from None

    return read


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> Solver:
    """MLflow calls this."""
    return Solver(Path(path), model_config or {})
