"""Run a batch's job on the workers of a Dask cluster. They see the inputs at the same paths."""

import asyncio
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from secrets import token_hex

from phonclass.batch.runner import Job, Outcome, Pool, Runner
from phonclass.errors import PhonclassError
from phonclass.io import Recording
from phonclass.io.corpus.label_map import load_label_map
from phonclass.runtime.threads import in_order, threads

try:
    from distributed import Client, KilledWorker, Security, WorkerPlugin, get_worker, rpc
    from distributed.client import ClosedClientError
except ImportError:
    raise PhonclassError(
        "--cluster needs Dask. In the folder that you installed phonclass from, run: "
        'pip install ".[cluster]"'
    ) from None

_CONNECT_SECONDS, _WORKER_SECONDS = 4, 60


class _JobPlugin(WorkerPlugin):  # type: ignore[misc]
    """Goes to the scheduler once, which hands it to every worker, and to any that joins later."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _work(name: str, recording: Recording) -> Outcome:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, _JobPlugin)
    with threads(1):
        return plugin.job(recording)


def cluster_pool(address: str) -> Pool:
    @contextmanager
    def pool(job: Job) -> Iterator[Runner]:
        options = replace(job.options, label_map=dict(load_label_map(job.options.label_map)))
        name = f"phonclass-{token_hex(8)}"
        with _connect(address) as client:
            try:
                client.register_plugin(
                    _JobPlugin(replace(job, options=options, base=Path.cwd())), name
                )
            except Exception as error:  # Whatever the other side raised, such as an ImportError.
                raise PhonclassError(
                    f"The cluster at {address} cannot take the job ({error}). Install this same "
                    "release of phonclass for the scheduler and for every worker."
                ) from None
            # Not Dask's executor, whose futures wait for ever once the scheduler is gone.
            submit = partial(client.submit, pure=False)
            ahead = 8 * max(sum(client.nthreads().values()), 4)

            def run(recordings: Iterable[Recording]) -> Iterator[Outcome]:
                try:
                    yield from in_order(submit, partial(_work, name), recordings, ahead)
                except (CancelledError, KilledWorker, ClosedClientError, OSError) as error:
                    raise PhonclassError(
                        f"The cluster at {address} lost the work ({_brief(error)}). "
                        "Finished files are kept; run again with --resume."
                    ) from None

            try:
                yield run
            finally:
                if client.status == "running":
                    with suppress(OSError):  # The scheduler may be what failed.
                        client.unregister_worker_plugin(name)

    return pool


def _brief(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".") or "no reply"


async def _probe_scheduler(address: str) -> None:
    """A `Client` would wait for ever on a port that something else holds, such as the dashboard."""
    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        await scheduler.identity()


@contextmanager
def _connect(address: str) -> Iterator[Client]:
    try:
        asyncio.run(asyncio.wait_for(_probe_scheduler(address), _CONNECT_SECONDS))
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PhonclassError(
            f"No Dask scheduler answers at {address} ({_brief(error)}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise PhonclassError(
                f"The cluster has no workers. Start some with `dask worker {address}`."
            ) from None
        yield client
