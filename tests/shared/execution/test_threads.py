import threading

from ecgid.shared.execution.threads import MAX_PENDING_ITEMS_PER_THREAD, map_in_threads


def test_nested_map_runs_in_the_calling_worker_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    def list_thread_ids(_):
        return {threading.get_ident(), *map_in_threads(lambda _: threading.get_ident(), range(4))}

    for thread_ids in map_in_threads(list_thread_ids, range(4)):
        assert len(thread_ids) == 1
        assert threading.get_ident() not in thread_ids


def test_slow_consumer_bounds_the_pending_results(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    processed = []
    results = map_in_threads(processed.append, range(1000))
    next(results)
    results.close()
    assert len(processed) <= 2 * MAX_PENDING_ITEMS_PER_THREAD + 1
