import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture
def dask(tmp_path_factory, until):
    """A scheduler and two workers on the loopback interface, in a folder of their own."""
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(line):
        local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *f"{line} {local}".split()]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler --port 0 --scheduler-file found.json")
        for _ in range(2):
            start("worker --scheduler-file found.json --nthreads 1 --no-nanny --local-directory .")
        found = folder / "found.json"
        until(lambda: found.exists() and found.read_text().endswith("}"))
        address = json.loads(found.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, *processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_through_losses(run, spawn, until, contents, dask):
    address, scheduler, worker, _ = dask
    Path("map.txt").write_text("w v\n")
    Path("c/b.flac").write_bytes(b"no audio")
    line = "classify live.model c --label-map map.txt"
    remote = run(f"{line} --cluster {address}", 1)
    assert remote.stdout == run(line, 1).stdout
    assert "c/b.flac" in remote.stderr

    Path("words.dict").write_text("one w ah n\n")
    for model in ("builtin", "live.model"):
        line = f"align {model} train --text one --dictionary words.dict"
        local = run(f"{line} --jobs 1").stdout
        assert run(f"{line} --cluster {address}").stdout == run(f"{line} --jobs 2").stdout == local

    for number in range(30):
        shutil.copytree("train", f"many/{number}")
    line = "segment live.model many --format textgrid --keep-tiers"
    run(f"{line} -o local/")

    def ended_midway(victim, folder):
        process = spawn(f"{line} -o {folder}/ --cluster {address}")
        until(lambda: any(Path(folder).glob("*/*.TextGrid")))
        victim.kill()
        assert len(list(Path(folder).glob("*/*.TextGrid"))) < 240
        return process.communicate(timeout=120)[1].decode(), process.returncode

    assert ended_midway(worker, "remote") == ("", 0)
    assert contents("remote") == contents("local")

    said, code = ended_midway(scheduler, "cut")
    assert (code, "--resume" in said, "Traceback" in said) == (1, True, False), said
    assert "up to date" in run(f"{line} -o cut/ --resume").stderr
    assert contents("cut") == contents("local")


@pytest.mark.parametrize(("scheme", "listening"), [("tcp", False), ("tcp", True), ("http", False)])
def test_an_address_with_no_scheduler(spawn, scheme, listening):
    impatient = "import phonclass.batch.cluster; phonclass.batch.cluster._CONNECT_SECONDS = 0.5"
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        if listening:
            other.listen()
        address = f"{scheme}://127.0.0.1:{other.getsockname()[1]}"
        process = spawn(f"classify one.model c --cluster {address} -o out.csv", impatient)
        said = process.communicate(timeout=30)[1].decode()
    assert said.startswith(f"Error: No Dask scheduler answers at {address}")
    assert (process.returncode, "Traceback" in said) == (1, False), said
    assert not Path("out.csv").exists()
