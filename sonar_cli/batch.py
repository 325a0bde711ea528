"""Runs jobs on every core, or on a Dask cluster. One that fails or is killed costs only itself."""

import logging
import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from multiprocessing.context import ForkServerContext

import click

from sonar_cli.job import Job
from sonar_cli.progress import progress
from sonar_core.errors import InputError
from sonar_core.settings import Settings, setting

_ATTEMPTS = 2
_CONNECT_S = 10


@dataclass(frozen=True)
class BatchConfig(Settings):
    workers: int = setting(0, "Cores to use. 0 uses them all.", low=0, high=4096)
    scheduler: str = setting("", "A Dask scheduler's address. Its workers must see the same files.")

    def cores(self) -> int:
        from loky import cpu_count  # It heeds a container's limits.

        return self.workers or cpu_count()


def run(jobs: Sequence[Job], config: BatchConfig, libraries: list[str]) -> list[Job]:
    """The jobs that succeeded, now or earlier. `libraries` are the modules that they import."""
    todo = [job for job in jobs if not job.has_succeeded()]
    if skipped := len(jobs) - len(todo):
        click.echo(f"skipping {skipped} of {len(jobs)}: finished already")
    for job in todo:
        job.clear()
    cores = config.cores()
    if todo and config.scheduler:
        _count(_on_cluster(todo, config.scheduler), len(todo))
    elif min(cores, len(todo)) > 1:
        _count(_in_processes(todo, cores, libraries), len(todo))
    else:
        for job in todo:
            with progress(job.name) as show:
                job.run(cores, show)
    return [job for job in jobs if _report(job)]


def _count(ended: Iterator[None], total: int) -> None:
    with progress(f"{total} inputs") as show:
        for count, _ in enumerate(ended, 1):
            show(count / total)


def _report(job: Job) -> bool:
    if not (receipt := job.receipt()):
        click.echo(
            f"error: {job.name}: its worker died, or cannot write to {job.folder.parent}",
            err=True,
        )
        return False
    for warning in receipt.warnings:
        logging.warning("%s", warning)
    if receipt.error:
        click.echo(f"error: {receipt.error}", err=True)
    return not receipt.error


def _in_processes(jobs: Sequence[Job], cores: int, libraries: list[str]) -> Iterator[None]:
    """A process each, where in a pool one death would end them all."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(libraries)
    threads = ThreadPoolExecutor(cores)
    try:
        for future in as_completed(threads.submit(_in_a_process, context, job) for job in jobs):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for process in multiprocessing.active_children():
            process.terminate()


def _in_a_process(context: ForkServerContext, job: Job) -> None:
    """One that dies, as for want of memory, is tried again. One that is told to stop is not."""
    for _ in range(_ATTEMPTS):
        process = context.Process(target=_work, args=(job,), daemon=True)
        process.start()
        process.join()
        if process.exitcode in (0, -signal.SIGINT, -signal.SIGTERM):
            return


def _work(job: Job) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    job.run()


def _on_cluster(jobs: Sequence[Job], address: str) -> Iterator[None]:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install ".[dask]" in a clone') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError):
        raise InputError(f"{address}: no Dask scheduler answers there") from None
    with client:
        futures = [client.submit(Job.run, job, pure=False) for job in jobs]
        for future in distributed.as_completed(futures):
            if future.status == "error":
                logging.warning("%s: %r", address, future.exception())
            yield None
