import itertools
import threading

import numba
import pytest

from esvm_core import threads


@pytest.fixture(params=[1, 2, 3])
def workers(request, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", request.param)
    return request.param


def test_spread_keeps_the_order_and_reads_only_a_little_ahead(workers):
    numbers = itertools.count()
    squares = threads.spread(lambda n: n * n, numbers)
    assert list(itertools.islice(squares, 50)) == [n * n for n in range(50)]
    assert next(numbers) < 100


def test_exactly_the_allowed_threads_work_at_once(workers):
    meeting = threading.Barrier(workers, timeout=60)

    def meet(*_):
        meeting.wait()
        return threading.current_thread()

    used = set(threads.spread(meet, range(4 * workers)))
    assert len(used) == workers
    assert (used == {threading.current_thread()}) == (workers == 1)
    threads.in_parts(meet, workers)


@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_parts_cover_the_range_once(workers, count):
    seen = []
    threads.in_parts(lambda start, stop: seen.extend(range(start, stop)), count)
    assert sorted(seen) == list(range(count))


def test_inner_loops_stay_in_their_worker(workers):
    def outer(_):
        return set(threads.spread(lambda _: threading.get_ident(), range(5))) == {
            threading.get_ident()
        }

    assert all(threads.spread(outer, range(10)))


def test_an_error_in_any_thread_reaches_the_caller(workers):
    with pytest.raises(ZeroDivisionError):
        list(threads.spread(lambda n: 1 / (n - 5), range(20)))
    with pytest.raises(ZeroDivisionError):
        threads.in_parts(lambda _, stop: 1 / (stop - 9), 9)
