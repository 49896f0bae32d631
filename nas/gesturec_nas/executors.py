"""Where trials run: in this process, on this machine's cores, or on a Ray cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, TypeVar

import loky
import psutil

from gesturec_nas.errors import SearchError

Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Executor(AbstractContextManager["Executor"]):
    """Runs jobs, `workers` at a time. Leaving its `with` block stops those that still run."""

    workers = 1

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        raise NotImplementedError

    def __exit__(self, *_: object) -> None:
        pass


class InlineExecutor(Executor):
    """Runs each job at once in the calling process."""

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(job())
        return future


class LocalExecutor(Executor):
    """One single-threaded process a worker; by default, one worker a core."""

    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or loky.cpu_count()
        self._dispatch = ThreadPoolExecutor(self.workers)
        # A death breaks a whole pool, so each process has its own and takes only its job with it.
        self._pools = [self._new_pool() for _ in range(self.workers)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        for slot in range(self.workers):
            self._idle.put(slot)

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        return self._dispatch.submit(self._run, job)

    def __exit__(self, *_: object) -> None:
        self._dispatch.shutdown(wait=False, cancel_futures=True)
        for pool in self._pools:
            pool.shutdown(kill_workers=True)

    def _run(self, job: Callable[[], Result]) -> Result:
        slot = self._idle.get()
        try:
            return self._pools[slot].submit(job).result()
        except loky.BrokenProcessPool as error:
            self._pools[slot] = self._new_pool()
            raise ChildProcessError("its process died, perhaps for lack of memory") from error
        finally:
            self._idle.put(slot)

    @staticmethod
    def _new_pool() -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            1, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
        )


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class RayExecutor(Executor):
    """One job a core of a Ray cluster. Ray runs a job again elsewhere if its node is lost."""

    def __init__(self, address: str, gpu: bool = False) -> None:
        import ray

        try:
            ray.init(address, logging_level="ERROR", log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise SearchError(
                f"cannot join a Ray cluster at {address}: {error}. Check it with `ray status`"
            ) from error
        self._disconnect = ray.shutdown
        resource = "GPU" if gpu else "CPU"
        self.workers = int(ray.cluster_resources().get(resource, 0))
        if not self.workers:
            ray.shutdown()
            raise SearchError(f"the Ray cluster at {address} has no {resource}: add a node")
        self._call = ray.remote(num_cpus=1, num_gpus=int(gpu), max_retries=2)(_call)

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = self._call.remote(job).future()
        return future

    def __exit__(self, *_: object) -> None:
        self._disconnect()


def _call(job: Callable[[], Any]) -> Any:
    return job()
