"""The reproduction, end to end, on a tiny VOC folder of rendered scenes."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image

import esvm_core as esvm
from data_scripts.reproduce import jobs, plan, work
from data_scripts.reproduce.__main__ import ROOT, main
from data_scripts.reproduce.plan import Task
from data_scripts.reproduce.schedule import missing
from esvm_core.learning import mining
from esvm_core.search import beam
from esvm_core.search.methods import TREES

LABELS, METHODS = ("bus", "car"), ("exhaustive", "beam")
TASKS = [Task(label, method) for label in LABELS for method in METHODS]


@pytest.fixture(scope="module")
def voc(tmp_path_factory, write_voc):
    folder = tmp_path_factory.mktemp("voc")
    for part in ("ImageSets/Main", "JPEGImages"):
        (folder / part).mkdir(parents=True)
    for split, count in (("trainval", 10), ("test", 8)):
        names = [f"{split}{i}" for i in range(count)]
        (folder / "ImageSets/Main" / f"{split}.txt").write_text("\n".join(names))
        for name, sample in zip(names, esvm.scenes(split, count), strict=True):
            objects = [
                (o.label, np.add(o.box, (1, 1, 0, 0)), f"<difficult>{o.difficult:d}</difficult>")
                for o in sample.objects
            ]
            xml = write_voc(folder / "Annotations", name, objects, sample.image(), ".jpg")
            xml.with_suffix(".jpg").rename(folder / "JPEGImages" / f"{name}.jpg")
    return folder


def arguments(voc, folder, *more, labels=LABELS, methods=METHODS):
    places = [voc, "--work", folder / "work", "--results", folder / "results"]
    return [*map(str, [*places, "--classes", *labels, "--methods", *methods, *more])]


@pytest.fixture(scope="module")
def finished(voc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    main(arguments(voc, folder))
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "copy"))


def files(folder):
    return {p.relative_to(folder): p.stat().st_mtime_ns for p in folder.glob("work/**/*.npz")}


def table(folder, name="voc2007"):
    return pd.read_csv(folder / "results" / f"{name}.csv")


def assert_same_work(folder, other):
    assert files(folder).keys() == files(other).keys()
    for path in files(folder):
        with np.load(folder / path) as ours, np.load(other / path) as theirs:
            # Which images a process happened to read, and when, is no part of the model.
            for name in {*ours, *theirs} - {"record", "trained_on"}:
                assert np.array_equal(ours[name], theirs[name]), (path, name)
    assert table(folder).equals(table(other))


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def test_exported_models_give_the_recorded_results(voc, finished, tmp_path, capsys):
    main(arguments(voc, finished, "--export", tmp_path, labels=[*LABELS, "person"]))
    assert "person: not finished" in capsys.readouterr().out
    rows, test = table(finished), esvm.open_dataset(voc, "test")
    assert len(rows) == 2 * (4 + 2) and (rows.test_images == 8).all() and rows.ap.max() > 0.2
    for row in rows.itertuples():
        detector = esvm.load(tmp_path / f"{row.label}.npz")
        assert detector.methods == list(METHODS)
        direct = esvm.evaluate(detector, test, row.method, row.protocol, progress=False)
        assert (row.ap, row.ap_11pt) == pytest.approx((direct.ap, direct.ap_11pt), abs=1e-4)
    assert table(finished, "voc2007-runs")[["commit", "hardware"]].notna().all(axis=None)


def test_baselines_add_rows_and_chunks_change_nothing(voc, finished, copy, monkeypatch, capsys):
    monkeypatch.setattr(work, "IMAGES_PER_CHUNK", 3)
    monkeypatch.setattr(jobs, "IMAGES_PER_CHUNK", 3)
    monkeypatch.setitem(plan.BASELINES, "nn", plan.BASELINES["nn"]._replace(most_exemplars=2))
    monkeypatch.setitem(plan.BASELINES, "elda", plan.BASELINES["elda"]._replace(most_exemplars=1))
    shutil.rmtree(copy / "work" / "detections")
    main(arguments(voc, copy, labels=["bus"], methods=["exhaustive", *plan.BASELINES]))
    assert "100% of the run" in capsys.readouterr().err
    rows = table(copy)
    assert rows[rows.method.isin(METHODS)].reset_index(drop=True).equals(table(finished))
    added = rows[~rows.method.isin(METHODS)]
    assert list(added.method + " " + added.protocol) == [
        *("dalal-triggs raw", "dfun platt", "elda paper", "nn platt", "nn raw")
    ]
    trained = table(copy, "voc2007-runs").query("stage == 'train' and label == 'bus'")
    counts = trained.set_index("method").exemplars
    assert counts["nn"] == 2 < counts["dfun"] == counts["svm"]


def test_a_killed_run_resumes_without_repeating_anything(voc, finished, tmp_path):
    command = [sys.executable, "-m", "data_scripts.reproduce", *arguments(voc, tmp_path)]
    with subprocess.Popen(command, cwd=ROOT) as process:
        try:
            wait_for(lambda: files(tmp_path) or process.poll() is not None)
        finally:
            process.kill()
    before = files(tmp_path)
    assert 0 < len(before) < len(files(finished))
    main(arguments(voc, tmp_path))
    assert before.items() <= files(tmp_path).items()
    assert_same_work(tmp_path, finished)


def test_work_is_reused_only_under_the_same_settings(voc, finished, monkeypatch):
    def to_make(**changes):
        todo = missing(work.Work(voc, finished / "work", **changes), TASKS, "test")
        return sorted(path.relative_to(finished / "work").parts[0] for path in todo)

    everything = ["detections"] * 4 + ["models"] * 4 + ["templates"] * 2
    assert to_make() == []
    assert to_make(seed=1) == to_make(train_split="test") == everything
    assert to_make(test_split="trainval") == ["detections"] * 4
    monkeypatch.setattr(beam, "A_NEW_CONSTANT", 1, raising=False)
    assert to_make() == ["detections"] * 2 + ["models"] * 2
    monkeypatch.setattr(mining, "NEW_PER_ROUND", mining.NEW_PER_ROUND + 1)
    assert to_make() == everything


def test_other_pixels_under_the_same_annotations_are_refused(voc, copy, tmp_path):
    other = Path(shutil.copytree(voc, tmp_path / "voc"))
    path = other / "JPEGImages" / "trainval3.jpg"
    Image.open(path).convert("L").save(path)
    with pytest.raises(SystemExit, match="other trainval images"):
        main(arguments(other, copy))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--seed", 1], "another --results"),
        (["--splits", "trainval", "trainval"], "another --results"),
        (["--seed", -1], "0 or more"),
        (["--classes", "zebra"], "no label 'zebra'"),
    ],
)
def test_refusals_change_nothing(voc, finished, copy, more, message):
    with pytest.raises(SystemExit, match=message):
        main(arguments(voc, copy, *more))
    assert files(copy) == files(finished) and table(copy).equals(table(finished))


def test_provenance_without_git(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert work.provenance.__wrapped__()["commit"] == "unknown"


def test_passes_keep_the_order_and_fit_in_memory():
    objects = {"bus": 229, "person": 4690}
    tasks = [Task(label, method) for label in objects for method in plan.ALL_METHODS]
    groups = plan.passes(tasks, objects)
    assert sum(groups, []) == tasks and 1 < len(groups) < len(tasks) / 2
    for group in groups:
        assert plan.bytes_for(group, objects) <= plan.MEMORY_FOR_SEARCHES
    trees = {Task("person", method) for method in TREES}
    assert any(trees <= set(group) for group in groups)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed", reason="needs the extra 'cluster'")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        memory_limit=0,
    ) as started:
        pids = [os.getpid(), *(worker.pid for worker in started.workers.values())]
        sockets = [s for pid in pids for s in psutil.Process(pid).net_connections()]
        assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
        yield started


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_same_work(voc, finished, cluster, tmp_path, kill):
    def kill_a_busy_worker():
        wait_for(lambda: files(tmp_path))
        workers = cluster.scheduler.workers
        busy = wait_for(lambda: [w for w in list(workers.values()) if w.processing])[0]
        os.kill(busy.pid, signal.SIGKILL)
        return busy.address

    computed_before = cluster.scheduler.n_tasks
    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_a_busy_worker) if kill else None
        main(arguments(voc, tmp_path, "--scheduler", cluster.scheduler_address))
    assert cluster.scheduler.n_tasks >= computed_before + 2
    assert not kill or killed.result() not in cluster.scheduler.workers
    assert_same_work(tmp_path, finished)
