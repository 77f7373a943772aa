"""Share work among the cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from itertools import chain, islice

from wmocc.errors import WmoccError

MAX_WORKERS = 8  # more would only wait for the one that reads

_this_thread = threading.local()


def cores() -> int:
    """How many this thread may use. Ray, like other schedulers, says so in `OMP_NUM_THREADS`."""
    if hasattr(_this_thread, "cores"):
        return _this_thread.cores
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdecimal():
        return max(int(allowed), 1)
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_all_cores[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0, apart: bool = False
) -> Iterator[Result]:
    """As `map`, with an item for each core, and so many more waiting for each.

    If `function` calls this too, it gets the cores that are left, which is usually its own alone.
    With `apart` the workers are processes, which do not queue for Python's lock as threads do. They
    import the main module anew, so that is for programs that guard it.
    """
    items, available = iter(items), cores()
    first = list(islice(items, 2))
    if available == 1 or len(first) < 2:
        yield from map(function, chain(first, items))
        return
    workers, waiting = min(available, MAX_WORKERS), deque[Future[Result]]()
    start = _processes if apart else _threads
    pool = start(workers, available // workers)
    try:
        for item in chain(first, items):  # `Executor.map` would take them all at once
            waiting.append(pool.submit(function, item))
            if len(waiting) > workers * (1 + ahead):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor:
        raise WmoccError(
            "A worker was killed, perhaps for want of memory. Set OMP_NUM_THREADS=1 to use none."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _threads(count: int, cores: int) -> Executor:
    return ThreadPoolExecutor(count, initializer=setattr, initargs=(_this_thread, "cores", cores))


def _processes(count: int, cores: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _begin, (cores,))


def _begin(cores: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that does, however it does."""

    def follow() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    _this_thread.cores = cores
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Stop glibc from returning each batch's buffers to the kernel, only to fault them in again.

    It raises its thresholds to the largest block freed so far, up to 32 MiB (mallopt(3)).
    """
    bytes(31 << 20)
