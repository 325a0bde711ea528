"""One thread behind a bounded queue, so that heavy work never starves the executor."""

import threading
from collections import deque
from collections.abc import Callable


class Worker:
    def __init__(self, size: int | None) -> None:
        self._queue: deque[Callable[[], None]] = deque(maxlen=size)
        self._urgent: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._stopping = False
        self.lock = threading.RLock()
        """Held while a task runs."""
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self._queue)

    def put(self, task: Callable[[], None]) -> bool:
        """False if the oldest task was dropped to make room. A task must not raise."""
        with self._changed:
            room = len(self._queue) != self._queue.maxlen
            self._queue.append(task)
            self._changed.notify()
        return room

    def put_first(self, task: Callable[[], None]) -> None:
        """It runs after the task in hand and any like it, and is never dropped to make room."""
        with self._changed:
            self._urgent.append(task)
            self._changed.notify()

    def stop(self) -> None:
        """Finishes the task in hand and those put first, and drops the rest."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._urgent or self._queue or self._stopping)
                if self._stopping and not self._urgent:
                    return
                task = (self._urgent or self._queue).popleft()
            with self.lock:
                task()
