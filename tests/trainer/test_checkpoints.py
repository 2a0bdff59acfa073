import pytest

from ladder.errors import NewerFormatError
from ladder.results.steps import Step
from ladder.trainer.checkpoints import Checkpoints, copy_weights, read_history
from ladder.trainer.history import History


@pytest.fixture
def store(tmp_path):
    store = Checkpoints(tmp_path / "checkpoints", keep=2)
    for last in (2, 9, 10):
        written = store.scratch / "written"
        written.mkdir(parents=True)
        for name in ("model.safetensors", "config.json", "optimizer.pt", "training_args.bin"):
            (written / name).write_text(f"step {last}")
        store.commit(written, History(steps=[Step(step=n + 1, metrics={}) for n in range(last)]))
    return store


def test_only_the_newest_checkpoints_stay(store):
    assert {path.name for path in store.newest().parent.glob("step-*")} == {"step-9", "step-10"}
    assert len(read_history(store.newest()).steps) == 10


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "optimizer.pt").unlink(),
        lambda folder: (folder / "model.safetensors").write_text("step 11"),
        lambda folder: (folder / "history.json").write_text(""),
        lambda folder: (folder / "manifest.json").write_text("{"),
        lambda folder: (folder / "manifest.json").unlink(),
    ],
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before_and_is_not_deleted(store, damage):
    damaged = store.newest()
    damage(damaged)

    store.set_aside_damaged()

    assert store.newest().name == "step-9"
    assert (damaged.with_suffix(".damaged") / "config.json").exists()


def test_a_checkpoint_of_a_later_release_is_not_taken_for_damaged(store):
    (store.newest() / "manifest.json").write_text('{"format": 3}')

    with pytest.raises(NewerFormatError):
        store.set_aside_damaged()
    assert store.newest().name == "step-10"


def test_the_exported_model_has_no_training_state(store, tmp_path):
    copy_weights(store.newest(), tmp_path / "model")

    assert {path.name for path in (tmp_path / "model").iterdir()} == {"model.safetensors", "config.json"}
