"""A rank of training that notes what vLLM gives it, in a file for each call, in the folder $RECORDS."""

import json
import os
import runpy
from itertools import count
from pathlib import Path

from ladder.sampling.vllm_training import Colocated, Served

calls = count(1)


def recording(sample):
    def record(engine, decodings):
        results = sample(engine, decodings)
        rows = [[d.prompt, r.tokens, r.logprobs] for d, r in zip(decodings, results, strict=True)]
        Path(os.environ["RECORDS"], f"{next(calls)}-{os.environ['RANK']}.json").write_text(json.dumps(rows))
        return results

    return record


Colocated.sample, Served.sample = recording(Colocated.sample), recording(Served.sample)
runpy.run_module("ladder.training", run_name="__main__")
