import pytest

from ladder.errors import LadderError
from ladder.runs.location import open_folder
from ladder.storage import lease
from ladder.storage.files import write_text

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quick_leases(monkeypatch):
    monkeypatch.setattr(lease, "SECONDS_BETWEEN_RENEWALS", 0.2)
    monkeypatch.setattr(lease, "MAX_PAUSE_SECONDS", 0.2)


def work(uri, name, *, shared=False, **options):
    with open_folder(uri, **options) as folder, folder.lock(shared=shared):
        write_text(folder.path / name, name)


def test_a_second_run_is_refused_and_writes_nothing(s3):
    with open_folder(s3.uri) as first, first.lock():
        with pytest.raises(LadderError, match=f"Another ladder is at work in {s3.uri}"):
            work(s3.uri, "second")
        with open_folder(s3.uri, writing=False) as reader:
            assert reader.location == s3.uri
    work(s3.uri, "third")

    assert s3.names() == {"third"}


def test_a_copy_from_before_another_runs_work_is_not_worked_on(s3):
    with open_folder(s3.uri) as late:
        work(s3.uri, "variants.jsonl")
        with pytest.raises(LadderError, match="since this command began"), late.lock():
            pass


def test_problems_and_seeds_are_worked_on_side_by_side(s3):
    with open_folder(s3.uri) as folder, folder.lock(shared=True):
        work(s3.uri, "problem", shared=True)
    with open_folder(s3.uri) as folder, folder.child("seed-0").lock():
        work(f"{s3.uri}/seed-1", "one")

    assert s3.names() == {"problem", "seed-1/one"}


def test_a_pipeline_keeps_its_folder_between_tasks_until_one_fails_or_the_last_ends(s3):
    with open_folder(s3.uri, pipeline="ours"):
        work(s3.uri, "shard", pipeline="ours")
    assert [name for name in s3.names() if name.endswith(".reserved")]

    with pytest.raises(MemoryError), open_folder(s3.uri, pipeline="ours"):
        raise MemoryError
    assert s3.names() == {"shard"}
    work(s3.uri, "report", pipeline="theirs", last=True)

    assert s3.names() == {"shard", "report"}


def test_a_run_that_has_lost_its_lease_uploads_no_more(s3, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def lose_the_lease():
        with open_folder(s3.uri) as folder, folder.lock():
            folder._copy.leases[folder.path]._is_lost = True
            write_text(folder.variants, "ours")

    with pytest.raises(LadderError, match="taken over"):
        lose_the_lease()

    assert not s3.names()
    assert "Not all could be uploaded. To keep it, copy " in caplog.text
    assert s3.uri not in caplog.messages[-1]


def test_only_weights_wait_to_be_fetched_whatever_a_problem_is_called(s3):
    light = ["ttrl/ladder/step-1-0a1b2c3d/result.json", "checkpoints/best/config.json"]
    light += ["kl=0.1,seed=0/plan/settings.json"]  # `ladder clean` finds a sweep's runs by these.
    heavy = ["checkpoints/best/w", "checkpoints/step-2/w", "seed-0/controls/roots_only/model/w"]
    for name in light + heavy:
        s3.put(name)

    with open_folder(s3.uri, writing=False) as folder:
        assert [name for name in light + heavy if (folder.path / name).exists()] == light
        assert (folder.fetch(folder.path / "checkpoints") / "best/w").exists()
