"""Run a batch's job on the workers of a Dask cluster. They see the inputs at the same paths."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from secrets import token_hex

from threadpoolctl import threadpool_limits

from phonclass.batch import Job, Outcome, Pool
from phonclass.errors import PhonclassError
from phonclass.io import Recording
from phonclass.io.corpus.label_map import load_label_map
from phonclass.workers import in_order

try:
    from distributed import Client, KilledWorker, WorkerPlugin, get_worker
except ImportError:
    raise PhonclassError(
        "--cluster needs Dask. In the folder that you installed phonclass from, run: "
        'pip install ".[cluster]"'
    ) from None

_CONNECT_SECONDS, _WORKER_SECONDS = 4, 60


class _Holder(WorkerPlugin):  # type: ignore[misc]
    """Goes to the scheduler once, which hands it to every worker, and to any that joins later."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def setup(self, worker: object) -> None:
        threadpool_limits(1)


def _work(name: str, recording: Recording) -> Outcome:
    holder = get_worker().plugins[name]
    assert isinstance(holder, _Holder)
    return holder.job(recording)


def cluster_pool(address: str) -> Pool:
    @contextmanager
    def pool(job: Job) -> Iterator[Callable[[Iterable[Recording]], Iterator[Outcome]]]:
        options = replace(job.options, label_map=dict(load_label_map(job.options.label_map)))
        name = f"phonclass-{token_hex(8)}"
        with _connect(address) as client:
            try:
                client.register_plugin(
                    _Holder(replace(job, options=options, base=Path.cwd())), name
                )
            except Exception as error:  # Whatever the other side raised, such as an ImportError.
                raise PhonclassError(
                    f"The cluster at {address} cannot take the job ({error}). Install this same "
                    "release of phonclass for the scheduler and for every worker."
                ) from None
            executor = client.get_executor(pure=False)
            ahead = 8 * max(sum(client.nthreads().values()), 4)
            try:
                yield partial(in_order, executor, partial(_work, name), ahead=ahead)
            except (CancelledError, KilledWorker) as error:
                raise PhonclassError(
                    f"The cluster at {address} lost the work ({error or 'no scheduler'}). "
                    "Finished files are kept; run again with --resume."
                ) from None
            finally:
                if client.status == "running":
                    client.unregister_worker_plugin(name)

    return pool


@contextmanager
def _connect(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PhonclassError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise PhonclassError(
                f"The cluster has no workers. Start some with `dask worker {address}`."
            ) from None
        yield client
