import threading

import joblib
import pytest

from evosift import EvosiftError
from evosift.workers import Workers, checkpoint, count_workers


def test_n_jobs_means_what_it_does_in_scikit_learn():
    assert [count_workers(n) for n in (None, 3, -1, -10_000)] == [1, 3, joblib.cpu_count(), 1]


@pytest.mark.parametrize("backend", [{}, {"backend": "threading"}, {"backend": "loky"}])
def test_no_n_jobs_follows_joblibs_configuration(backend):
    with joblib.parallel_config(n_jobs=3, **backend), Workers() as workers:
        assert (workers.count, count_workers(2)) == (3, 2)
    with joblib.parallel_config(n_jobs=-1, **backend):
        assert count_workers(None) == joblib.cpu_count()
    with joblib.parallel_config(**backend):
        assert count_workers(None) == 1


def test_joblibs_own_workers_do_not_multiply_the_threads():
    with joblib.parallel_config("threading", n_jobs=2):
        assert joblib.Parallel()(joblib.delayed(count_workers)(None) for _ in "ab") == [1, 1]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_an_impossible_number_of_jobs_is_refused(n_jobs):
    with pytest.raises(EvosiftError, match="number of jobs"):
        count_workers(n_jobs)


def test_results_keep_their_order_when_the_first_task_ends_last():
    second_is_done = threading.Event()

    def work(number, factor):
        assert second_is_done.wait(30) if number == 1 else second_is_done.set() is None
        return number * factor

    with Workers(2) as workers:
        assert workers.map(work, [1, 2], [10, 10]) == [10, 20]


def test_a_stream_reads_only_a_little_ahead():
    items = iter(range(100))
    with Workers(2) as workers:
        results = workers.stream(str, items)
        assert next(results) == "0"
        assert next(items) <= 5
        assert list(results)[-1] == "99"


def test_an_error_reaches_the_caller_and_ends_the_other_tasks():
    running = threading.Event()

    def work(fails):
        if fails:
            running.wait(30)
            raise KeyError("broken")
        running.set()
        while True:
            checkpoint()

    before = threading.active_count()
    with pytest.raises(KeyError, match="broken"), Workers(2) as workers:
        workers.map(work, [True, False])
    assert threading.active_count() <= before
