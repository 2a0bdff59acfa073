import threading

import pytest

from ladder.errors import OutageError
from ladder.results import live
from ladder.results.live import sending_steps
from ladder.results.steps import Step

STEPS = [Step(step=step, metrics={"reward/total": step / 10}) for step in range(1, 21)]


class Store:
    """Stands for a tracker whose server can hang, or lose its answer to one step."""

    def __init__(self, *, has=(), loses=None):
        self.steps, self.tables, self.loses = list(has), [], loses
        self.is_up, self.asked, self.arrivals = threading.Event(), threading.Event(), threading.Semaphore(0)
        self.is_up.set()

    def logged_steps(self):
        self.thread = threading.current_thread()
        self.asked.set()
        assert self.is_up.wait(60)
        return set(self.steps)

    def log_step(self, step):
        self.steps.append(step.step)
        self.arrivals.release()
        if step.step == self.loses:
            raise OutageError("No answer.")

    def log_samples(self, steps, rollouts):
        self.tables.append(len(steps))


def test_steps_go_on_while_the_server_hangs_and_all_arrive_once_it_answers():
    store = Store(has=[1, 2])
    store.is_up.clear()

    with sending_steps(store) as offer:
        for done in range(3, 21):
            offer(STEPS[:done])
            assert store.asked.wait(60)
        assert store.steps == [1, 2]
        store.is_up.set()

    assert store.steps == [*range(1, 21)]


def test_the_samples_are_sent_at_first_and_at_the_end_but_not_at_each_step():
    store = Store()

    with sending_steps(store) as offer:
        for done in range(1, 21):
            offer(STEPS[:done])
            assert store.arrivals.acquire(timeout=60)

    assert store.tables == [1, 20]


def test_an_outage_is_caught_up_without_a_new_step_and_without_a_repeat(monkeypatch, caplog):
    monkeypatch.setattr(live, "SECONDS_AFTER_FAILURE", 0)
    store = Store(loses=2)

    with sending_steps(store) as offer:
        offer(STEPS[:4])
        assert all(store.arrivals.acquire(timeout=60) for _ in range(4))

    assert store.steps == [1, 2, 3, 4]
    assert caplog.text.count("No answer.") == 1


def test_a_signal_sends_what_is_left():
    store = Store()

    with pytest.raises(KeyboardInterrupt), sending_steps(store) as offer:  # noqa: PT012
        offer(STEPS)
        raise KeyboardInterrupt

    assert (len(store.steps), store.tables) == (20, [20])


def test_a_server_that_hangs_at_the_end_is_left_to_the_report(monkeypatch, caplog):
    monkeypatch.setattr(live, "CLOSING_SECONDS", 0)
    store = Store()
    store.is_up.clear()

    with sending_steps(store) as offer:
        offer(STEPS)
        assert store.asked.wait(60)
    store.is_up.set()
    store.thread.join()

    assert (store.steps, store.tables) == ([], [])
    assert "sent later" in caplog.text
