"""One of the processes that hold the weights for test-time RL."""

import gc
from contextlib import AbstractContextManager, closing
from pathlib import Path

from ladder.config.server_keys import trust_keys
from ladder.storage.files import read_record
from ladder.trainer.launch import run_launched
from ladder.trainer.ttrl.processes import Session, serve


def _work(path: Path) -> None:
    session = read_record(path, Session)
    session.config.trust_code()  # Whoever starts this process names the session, and so its code.
    trust_keys(session.config)

    def open_rank() -> AbstractContextManager[object]:
        from ladder.trainer.ttrl.rank import Rank

        gc.freeze()  # Each training collects garbage, which would walk all the libraries.
        return closing(Rank(session.config, session.folder))

    serve(session, open_rank)


run_launched(_work)
