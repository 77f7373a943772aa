"""Work on the next items while the caller deals with this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int = 1,
    ahead: int = 0,
    set_up: Callable[[], object] | None = None,
) -> Iterator[Result]:
    """As `map`, on other threads. Unlike `Executor.map`, it takes items as they are needed.

    Beyond one for each thread, `ahead` are queued, so that a slow item idles no other thread.
    """
    pool, waiting = ThreadPoolExecutor(threads, initializer=set_up), deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads + ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
