"""`replicate study` with killed processes, locally and on a real Dask scheduler on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from replicate.cli import main

TABLE_NAMES = ("results", "table1", "table2", "table3", "ranking")
#: The number of cached fits after which a worker is killed.
FITS_BEFORE_KILL = 10
POLL_INTERVAL_SECONDS = 0.02
STUDY_TIMEOUT_SECONDS = 300


def run_failing_study(input_paths, output_directory, *options):
    """Run `replicate study`, and check that it exits with status 1."""
    with pytest.raises(SystemExit, match="1"):
        main(["study", *map(str, input_paths), "--seeds", "2", "-o", str(output_directory), *options])


def count_cached_fits(output_directory):
    return len(list(output_directory.glob("fits/*.json")))


def start_cluster():
    return LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def get_worker_pids(client):
    return set(client.run(os.getpid).values())


def test_study_on_cluster_matches_local_run_despite_killed_worker_and_invalid_file(reviews, tmp_path, capsys):
    valid_path = tmp_path / "valid.csv"
    reviews.to_csv(valid_path)
    invalid_path = tmp_path / "invalid.csv"
    invalid_path.write_text("user,item,rating,text\nu,i,660,x\n")
    input_paths = [invalid_path, valid_path]
    local_directory = tmp_path / "local"
    cluster_directory = tmp_path / "cluster"

    run_failing_study(input_paths, local_directory)
    assert "invalid.csv: row 2 has the rating 660" in capsys.readouterr().err

    with (
        start_cluster() as cluster,
        Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor() as executor,
    ):
        killed_pid = min(get_worker_pids(client))
        study_future = executor.submit(
            run_failing_study, input_paths, cluster_directory, "--scheduler", cluster.scheduler_address
        )
        while count_cached_fits(cluster_directory) < FITS_BEFORE_KILL and not study_future.done():
            time.sleep(POLL_INTERVAL_SECONDS)
        os.kill(killed_pid, signal.SIGKILL)
        fit_count_at_kill = count_cached_fits(cluster_directory)
        study_future.result(timeout=STUDY_TIMEOUT_SECONDS)
        assert count_cached_fits(cluster_directory) > fit_count_at_kill
        assert killed_pid not in get_worker_pids(client)

    for name in TABLE_NAMES:
        local_table = pd.read_csv(local_directory / f"{name}.csv")
        cluster_table = pd.read_csv(cluster_directory / f"{name}.csv")
        pd.testing.assert_frame_equal(local_table, cluster_table)
        assert set(local_table["dataset"]) == {str(valid_path)}


@pytest.mark.parametrize("use_cluster", [False, True], ids=["local", "dask"])
def test_killed_study_resumes_to_identical_tables(reviews, tmp_path, use_cluster):
    input_path = tmp_path / "reviews.csv"
    reviews.to_csv(input_path)
    expected_directory = tmp_path / "uninterrupted"
    resumed_directory = tmp_path / "resumed"
    command = [sys.executable, "-m", "replicate", "study", input_path]
    subprocess.run([*command, "--jobs", "1", "-o", expected_directory], check=True)

    with ExitStack() as stack:
        command += ["--jobs", "2", "-o", resumed_directory]
        if use_cluster:
            command += ["--scheduler", stack.enter_context(start_cluster()).scheduler_address]
        with subprocess.Popen(command) as process:
            while count_cached_fits(resumed_directory) < FITS_BEFORE_KILL and process.poll() is None:
                time.sleep(POLL_INTERVAL_SECONDS)
            write_times = {path: path.stat().st_mtime_ns for path in resumed_directory.glob("fits/*.json")}
            process.kill()
        assert not list(resumed_directory.glob("*.csv"))
        subprocess.run(command, check=True, timeout=STUDY_TIMEOUT_SECONDS)

    assert len(write_times) >= FITS_BEFORE_KILL
    assert write_times == {path: path.stat().st_mtime_ns for path in write_times}
    assert count_cached_fits(resumed_directory) == count_cached_fits(expected_directory)
    for name in TABLE_NAMES:
        expected_content = (expected_directory / f"{name}.csv").read_bytes()
        assert (resumed_directory / f"{name}.csv").read_bytes() == expected_content
