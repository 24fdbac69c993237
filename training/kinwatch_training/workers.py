"""Many jobs, on this machine's cores or on a Dask cluster.

Both yield each job as it ends: with its result, or with None if it kills the process that runs it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky.process_executor import TerminatedWorkerError

from kinwatch.errors import InputError, needs_extra

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_CONNECT_S = 10
_SUBMITTED = 10_000  # at a time, which keeps any cluster busy without swamping its scheduler


def on_cores(
    function: Callable[[_Job], _Result], jobs: Iterable[_Job], at_once: int | None
) -> Iterator[tuple[_Job, _Result | None]]:
    """If a worker dies, joblib loses all running jobs. They are run again in halves to find the bad one."""
    waiting = deque(jobs)
    is_alone = len(waiting) == 1
    while waiting:
        in_hand: dict[int, _Job] = {}
        yield from _until_a_crash(function, waiting, in_hand, min(at_once or cpu_count(), len(waiting)))
        lost = list(in_hand.values())
        if lost and is_alone:
            yield lost[0], None
        else:
            yield from on_cores(function, lost[::2], at_once)
            yield from on_cores(function, lost[1::2], at_once)


def _until_a_crash(
    function: Callable[[_Job], _Result], waiting: deque[_Job], in_hand: dict[int, _Job], at_once: int
) -> Iterator[tuple[_Job, _Result]]:
    def calls() -> Iterator[object]:
        while waiting:
            number = len(waiting)
            in_hand[number] = waiting.popleft()
            yield delayed(_numbered)(number, function, in_hand[number])

    # Given one job, joblib would run it in this process, where a crash would end everything.
    parallel = Parallel(max(at_once, 2), return_as="generator_unordered", batch_size=1, pre_dispatch=at_once)
    try:
        for number, result in parallel(calls()):
            yield in_hand.pop(number), result
    except TerminatedWorkerError:
        return


def _numbered(number: int, function: Callable[[_Job], _Result], job: _Job) -> tuple[int, _Result]:
    return number, function(job)


def on_cluster(
    function: Callable[[_Job], _Result], jobs: Iterable[_Job], at_once: int | None, scheduler: str
) -> Iterator[tuple[_Job, _Result | None]]:
    """By Dask's own futures. joblib's backend for Dask waits for ever on a job that kills its worker."""
    with needs_extra("cluster"):
        import distributed
    dask: Any = distributed  # most of it has no annotations
    try:
        dask.comm.get_address_host_port(scheduler)  # a client that is given a malformed one cannot be closed
        client = dask.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"no Dask scheduler at {scheduler!r} ({error}); give the address that `dask scheduler` prints"
        ) from error
    waiting, in_hand, ending = iter(jobs), {}, dask.as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for job in islice(waiting, count):
            future = client.submit(function, job, pure=False)
            in_hand[future] = job
            ending.add(future)

    with client:
        if not client.nthreads():
            raise InputError(f"the cluster at {scheduler} has no worker; start some with `dask worker`")
        submit(at_once or _SUBMITTED)
        for future in ending:
            try:
                result = future.result()
            except dask.KilledWorker:
                result = None
            except Exception as error:
                raise InputError(
                    f"the cluster at {scheduler} failed ({error!r:.200}); check that it is still running, "
                    "with this version of kinwatch on each machine"
                ) from error
            yield in_hand.pop(future), result
            submit(1)
