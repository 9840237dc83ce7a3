"""Workers whose heavy tasks run on a Dask cluster, while all deciding stays in this process.

Tasks name the data that they share by a token, and a worker that lacks it says so and is sent it.
Dask's own ``scatter`` would lose the data with its worker, and would draw tasks to the few workers
that hold it. This way a worker may join or die at any time, and gets each piece at most once.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from threadpoolctl import threadpool_limits

from evosift.errors import EvosiftError, RunStopped, import_extra, listing
from evosift.versions import library_versions
from evosift.workers import Workers, checkpoint

_SEARCHES_AT_ONCE = 32  # each offers tens of tasks at a time
_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_CHECKS = 0.2  # so that Ctrl-C is felt at once
_SECONDS_UNTIL_ABANDONED = 600  # data that is dropped too soon is only sent again


@dataclass(frozen=True)
class _Lacking:
    """A task's answer from a worker that has not got its data."""

    worker: str


class Cluster(Workers):
    """``spread`` runs on the cluster, and ``map`` on local threads."""

    is_remote = True

    def __init__(self, client: Any, n_jobs: int | None = None) -> None:
        super().__init__(n_jobs)
        self.callers = max(self.callers, _SEARCHES_AT_ONCE)
        self._client, self._run = client, uuid4().hex
        self._tokens: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
        self._sent_at: dict[tuple[str, str], float] = {}
        self._lock, self._sending = threading.Lock(), threading.Lock()

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        if self._client.status == "running":
            with suppress(OSError):  # workers that cannot be reached drop it later by themselves
                self._client.run(_keep_only, self._run, set(), on_error="ignore")

    def spread[Value](
        self, function: Callable[..., Value], shared: Any, *columns: Iterable[Any]
    ) -> list[Value]:
        with self._lock:
            token = self._tokens.setdefault(shared, uuid4().hex)
        calls = list(zip(*columns, strict=True))
        answers: list[Any] = [None] * len(calls)
        places: dict[int, str | None] = dict.fromkeys(range(len(calls)))
        with self._naming_failures():
            while places:
                asked = time.monotonic()
                futures = [self._submit(function, token, calls[i], at) for i, at in places.items()]
                for index, answer in zip(places, self._gather(futures), strict=True):
                    answers[index] = answer
                places = {i: a.worker for i, a in enumerate(answers) if isinstance(a, _Lacking)}
                if places:
                    self._supply(shared, token, {*map(str, places.values())}, asked)
        return answers

    def _submit(self, function: Callable, token: str, call: tuple, worker: str | None) -> Any:
        import cloudpickle

        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        # As bytes, so that neither Dask nor its scheduler looks inside.
        task = cloudpickle.dumps((function, call))
        return self._client.submit(_work, self._run, token, task, pure=False, **place)

    def _gather(self, futures: list[Any]) -> list[Any]:
        for future in reversed(futures):
            while not future.done():
                checkpoint()
                if self._closing.is_set():
                    raise CancelledError
                with suppress(TimeoutError):
                    future.exception(timeout=_SECONDS_BETWEEN_CHECKS)
        return self._client.gather(futures)

    def _supply(self, shared: Any, token: str, lacking: set[str], asked: float) -> None:
        """Send data to the workers that lacked it when ``asked``, unless another caller has."""
        with self._sending:  # in turn, so that no worker acts on an outdated list of tokens
            if workers := [w for w in lacking if self._sent_at.get((token, w), 0) < asked]:
                self._send(shared, token, workers)
                self._sent_at |= {(token, worker): time.monotonic() for worker in workers}

    def _send(self, shared: Any, token: str, workers: list[str]) -> None:
        import cloudpickle

        with self._lock:
            in_use = set(self._tokens.values())
        # A worker that has died meanwhile does not answer, and its tasks go to the others.
        arguments = self._run, token, cloudpickle.dumps(shared), in_use
        found = self._client.run(_receive, *arguments, workers=workers, on_error="return")
        for worker, versions in found.items():
            if isinstance(versions, dict):
                _check_versions(worker, versions)
            elif not isinstance(versions, OSError):
                raise RunStopped(f"The worker {worker} could not take the data: {versions!r}.")

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise RunStopped("Several workers died on one task. Give them more memory.") from error
        except ImportError as error:
            raise RunStopped(f"Install evosift on the whole cluster: {error}.") from error
        except Exception as error:
            is_lost = self._client.status != "running" or isinstance(error, CancelledError)
            if is_lost and not self._closing.is_set():
                raise RunStopped("The connection to the Dask scheduler was lost.") from error
            raise


@contextmanager
def workers_for(client: Any, n_jobs: int | None) -> Iterator[Workers]:
    """Give threads or, for a Dask client or a scheduler's address, a cluster."""
    if client is None:
        yield Workers(n_jobs)
    elif isinstance(client, str):
        with _connect(client) as connected:
            yield Cluster(connected, n_jobs)
    elif isinstance(client, import_extra("distributed", "cluster", "A cluster").Client):
        yield Cluster(client, n_jobs)
    else:
        raise EvosiftError(f"client must be a Dask Client or an address, not {client!r}.")


def _connect(address: str) -> Any:
    distributed = import_extra("distributed", "cluster", "--scheduler")
    try:
        return distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EvosiftError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            f"prints, as in tcp://HOST:8786. ({error})"
        ) from error


def _check_versions(worker: str, theirs: dict[str, str]) -> None:
    ours = library_versions()
    if other := [f"{n} {theirs.get(n)}, not {v}" for n, v in ours.items() if theirs.get(n) != v]:
        raise RunStopped(
            f"The worker {worker} has {listing(other)}, which could change the result. "
            "Start the workers from the same environment as this command."
        )


# What follows runs on the workers.


class _Held:
    """Shared data on a worker. A task unpacks it, which would stall the thread that receives."""

    def __init__(self, packed: bytes) -> None:
        self.last_used = time.monotonic()
        self._packed, self._value, self._lock = packed, None, threading.Lock()

    def open(self) -> Any:
        import cloudpickle

        self.last_used = time.monotonic()
        with self._lock:
            if self._packed:
                self._value, self._packed = cloudpickle.loads(self._packed), b""
                threadpool_limits(1)  # as in a local run: sums in another order would differ
        return self._value


_held: dict[tuple[str, str], _Held] = {}


def _receive(run: str, token: str, packed: bytes, in_use: set[str]) -> dict[str, str]:
    _keep_only(run, in_use)
    _held.setdefault((run, token), _Held(packed))
    return library_versions()


def _keep_only(run: str, in_use: set[str]) -> None:
    """Drop a run's other data, and what killed runs have left behind."""
    for (owner, token), held in list(_held.items()):
        is_abandoned = time.monotonic() - held.last_used > _SECONDS_UNTIL_ABANDONED
        if token not in in_use if owner == run else is_abandoned:
            del _held[owner, token]


def _work(run: str, token: str, task: bytes) -> Any:
    import cloudpickle
    from distributed import get_worker

    if (held := _held.get((run, token))) is None:
        return _Lacking(get_worker().address)
    function, arguments = cloudpickle.loads(task)
    return function(held.open(), *arguments)
