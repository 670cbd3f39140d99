"""What `bough record` samples, and how it stores that."""
import collections
import os
import re
import shutil
import signal
import struct
import subprocess
import time

import pytest
from recording import (FAULTS, ask, attributes, expect, finish, needs_root, recorder, records, script, started,
                       touches, wait_until_recording)
from support import BOUGH, bough, perf, run


@pytest.fixture(scope="module")
def work(build):
    return build("record_work.c", "-O0", "-g", "-pthread", "-Wl,--build-id")


def test_default_recording(work, data):
    result = bough("record", work, "spin", 100, cwd=data.parent)
    rows = script(data, "comm,ip,sym")
    assert f"wrote {len(rows)} samples to perf.data" in result.stderr
    assert collections.Counter((row[0], row[-1]) for row in rows).most_common(1)[0][0] == ("record_work", "spin")
    event = attributes(data)
    assert "sample_freq }: 4000" in event and "size: 96," in event and "clockid: 1" in event
    assert event.startswith("cycles") or result.stderr.count("cpu-clock is used instead") == 1
    header = perf("report", "--header-only", "-i", data).stdout
    for line in ("perf version : bough ", f"arch : {os.uname().machine}", f"os release : {os.uname().release}",
                 f"record {work} spin 100", "time of first sample", "pmu mappings"):
        assert line in header
    assert data.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("options", [(), ("-z",), ("-z=3", "--call-graph", "fp"),
                                     ("--compression-level=2", "--sample-cpu")])
def test_every_event_is_one_sample_in_files_and_pipes(work, data, options):
    arguments = ("record", "-q", *FAULTS, "-m", "4M", *options, "-o")
    assert bough(*arguments, data, work, "touch", 20000).stderr == ""
    assert len(touches(data)) == 20000
    piped = subprocess.run([BOUGH, *arguments, "-", "sh", "-c", f"echo hello; {work} touch 500"], capture_output=True)
    assert (piped.returncode, piped.stderr) == (0, b"hello\n")
    for reader in ("perf", BOUGH):
        output = subprocess.run([reader, "script", "-i", "-", "-G", "-F", "event,ip,sym"], input=piped.stdout,
                                capture_output=True, check=True).stdout
        assert len(re.findall(rb"page-faults:u: +\w+ touch\n", output)) == 500


def test_compressed_records_are_whole_frames(work, data):
    bough("record", *FAULTS, "-m", "4M", "-z", "-o", data, work, "touch", 20000)
    frames = [body for kind, body in records(data) if kind == 81]
    assert len(frames) > 10 and all(frame.startswith(struct.pack("<I", 0xFD2FB528)) for frame in frames)
    assert data.stat().st_size < 20000 * 48 / 4


@pytest.mark.parametrize("options, threads", [((), 2), (("--no-inherit",), 1)])
def test_children(work, data, options, threads):
    bough("record", *FAULTS, *options, "-o", data, work, "fork", 300)
    assert list(collections.Counter(touches(data)).values()) == [300] * threads


@pytest.mark.parametrize("options, wanted", [
    (("-g",), "CALLCHAIN"),
    (("--call-graph", "fp,16"), "sample_max_stack: 16"),
    (("--call-graph", "dwarf"), "sample_stack_user: 8192"),
    (("--call-graph", "dwarf,64000", "-g", "-z=3"), "sample_stack_user: 64000"),
])
def test_call_graphs(work, data, options, wanted):
    bough("record", *FAULTS, *options, "-o", data, work, "touch", 20)
    assert wanted in attributes(data)
    names = " ".join(row[1] for row in script(data, "ip,sym", "--no-inline"))
    assert names.count("touch main") == 20


@pytest.mark.parametrize("options, pattern", [
    (("-F", "997"), r"sample_freq }: 997, .*freq: 1"),
    (("-c", "500000"), r"sample_freq }: 500000, sample_type: IP\|TID\|TIME,"),
    (("--all-user",), "exclude_kernel: 1"),
    pytest.param(("--all-kernel",), "exclude_user: 1", marks=needs_root),
    (("-e", "cycles:u"), r"^(cycles|cpu-clock):u: .*exclude_kernel: 1"),
    (("-e", "cpu-clock/period=300000,name=tick/u", "-F", "99"), r"^tick: .*sample_freq }: 300000,"),
])
def test_attributes(data, options, pattern):
    bough("record", *options, "-o", data, "true")
    assert re.search(pattern, attributes(data))


def test_highest_frequency(data):
    bough("record", "-e", "dummy:u", "-F", "max", "-o", data, "true")
    with open("/proc/sys/kernel/perf_event_max_sample_rate") as limit:
        assert f"sample_freq }}: {int(limit.read())}," in attributes(data)


def test_the_kernels_own_clock_needs_the_smallest_attribute(data):
    bough("record", "-k", "perf", "-o", data, "true")
    assert "size: 64," in attributes(data) and "clockid" not in attributes(data)


def test_clock_and_switches(data):
    before = time.monotonic()
    bough("record", *FAULTS, "-k", "CLOCK_MONOTONIC", "--switch-events", "-o", data, "sleep", "0.02")
    times = [float(row[0].rstrip(":")) for row in script(data, "time")]
    assert before < min(times) <= max(times) < time.monotonic()
    assert "PERF_RECORD_SWITCH OUT" in perf("script", "-i", data, "--show-switch-events").stdout


def test_group_with_counter_values(work, data):
    bough("record", "-e", "{page-faults/period=100/,minor-faults}:Su", "-o", data, work, "touch", 5000)
    assert "{page-faults/period=100/,minor-faults}" in perf("evlist", "-g", "-i", data).stdout
    totals = collections.Counter()
    for period, event in script(data, "period,event"):
        totals[event] += int(period)
    assert len(totals) == 2 and all(4500 < total < 5500 for total in totals.values())


@needs_root
@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_tracepoints(data, output):
    command = (f"mount -t tracefs none /sys/kernel/tracing; {BOUGH} record -q -e sched:sched_process_exec,cpu-clock "
               f"-o {output} /bin/true" + (" >perf.data" if output == "-" else ""))
    if run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace for tracefs")
    run("unshare", "-m", "sh", "-c", command, cwd=data.parent)
    for reader in (perf, bough):
        assert reader("script", "-i", data).stdout.count("sched:sched_process_exec: filename=/bin/true pid=") == 1


def test_attaching_hears_each_thread_once(work, data):
    """Half of the threads are born while the recorder attaches."""
    with started(work, "threads", 400, 100) as target:
        expect(target, "ready")
        with recorder(*FAULTS, "-m", "4M", "-o", data, "-p", target.pid) as recording:
            wait_until_recording(data)
            finish(target)
            finish(recording)
    assert list(collections.Counter(touches(data)).values()) == [10] * 400


def test_one_thread(work, data):
    with started(work, "threads", 2, 0) as target:
        expect(target, "ready")
        thread = max(int(name) for name in os.listdir(f"/proc/{target.pid}/task") if int(name) != target.pid)
        with recorder(*FAULTS, "-o", data, "-t", thread) as recording:
            wait_until_recording(data)
            finish(target)
            finish(recording)
    assert touches(data) == [thread] * 10


@pytest.mark.parametrize("options", [(), ("-a", "-g")])
def test_interrupt_ends_an_attachment_and_spares_the_target(work, data, options):
    with started(work, "serve") as target:
        expect(target, "ready")
        with recorder(*FAULTS, *options, "-o", data, "-p", target.pid) as recording:
            wait_until_recording(data)
            ask(target, 100)
            recording.send_signal(signal.SIGINT)
            finish(recording)
        ask(target, 1)
    assert touches(data) == [target.pid] * 100


@needs_root
@pytest.mark.parametrize("chosen", [False, True])
def test_whole_system_names_old_and_new_processes(work, data, chosen):
    cpu = max(os.sched_getaffinity(0))
    with started("taskset", "-c", cpu, work, "serve") as old:
        expect(old, "ready")
        with recorder(*FAULTS, "-N", "-m", "32M", *(("-C", cpu) if chosen else ("-a",)), "-o", data,
                      "taskset", "-c", cpu, work, "serve") as recording:
            expect(recording, "ready")
            ask(old, 70)
            ask(recording, 30)
            finish(recording)
    rows = script(data, "comm,tid,cpu,ip,sym,dso")
    ours = [row for row in rows if row[-2:] == ["touch", f"({work})"]]
    assert sorted(collections.Counter(row[1] for row in ours).values()) == [30, 70]
    assert {(row[0], row[2]) for row in ours} == {("record_work", f"[{cpu:03}]")}
    assert not chosen or all(f"[{cpu:03}]" in row for row in rows)


@needs_root
def test_kernel_samples_have_names_and_are_cached(work, data, tmp_path):
    cache = {"PERF_BUILDID_DIR": str(tmp_path / "cache")}
    bough("record", "-e", "cpu-clock:u", "-o", data, work, "touch", 10, env=cache)
    assert not (tmp_path / "cache" / "[kernel.kallsyms]").exists()
    bough("record", "-e", "cpu-clock:k", "-o", data, work, "touch", 50000, env=cache)
    assert len(list((tmp_path / "cache" / "[kernel.kallsyms]").glob("*/kallsyms"))) == 1
    assert any("madvise" in row[1] and row[2] == "([kernel.kallsyms])" for row in script(data, "ip,sym,dso"))


def test_delay(work, data):
    bough("record", *FAULTS, "-D", 100000, "-o", data, work, "touch", 10)
    assert touches(data) == []
    bough("record", *FAULTS, "-D", 1, "-o", data, "sh", "-c", f"sleep 0.5; {work} touch 10")
    assert len(touches(data)) == 10


def test_control(work, data, tmp_path):
    for name in ("commands", "replies"):
        os.mkfifo(tmp_path / name)
    with recorder(*FAULTS, "-D", "-1", "--control", "fifo:commands,replies", "-o", data, work, "serve",
                  cwd=tmp_path) as recording:
        expect(recording, "ready")
        with open(tmp_path / "commands", "wb", 0) as commands, open(tmp_path / "replies", "rb", 0) as replies:
            for pages, command in ((1, b"enable\n"), (20, b"disable\n"), (300, b"enable\n"), (40, b"stop\n")):
                ask(recording, pages)
                commands.write(command)
                assert replies.read(5) == b"ack\n\0"
        finish(recording)
    assert len(touches(data)) == 60


@pytest.mark.parametrize("attach", [False, True])
def test_sampled_binary_outlives_its_deletion(build, data, tmp_path, monkeypatch, attach):
    monkeypatch.setenv("HOME", str(tmp_path))
    program = build("record_work.c", "-pthread", "-Wl,--build-id=0xfeed0123456789abcdef0123456789abcdef0123")
    if attach:
        with started(program, "serve") as target:
            expect(target, "ready")
            program.unlink()
            with recorder(*FAULTS, "-o", data, "-p", target.pid) as recording:
                wait_until_recording(data)
                ask(target, 50)
                finish(target)
                finish(recording)
    else:
        with recorder(*FAULTS, "-o", data, program, "serve") as recording:
            expect(recording, "ready")
            program.unlink()
            shutil.copy("/bin/true", program)
            ask(recording, 50)
            finish(recording)
    assert len(touches(data)) == 50
    assert f"feed0123456789abcdef0123456789abcdef0123 {program}" in perf("buildid-list", "-i", data).stdout


def test_only_sampled_binaries_are_listed(work, data, tmp_path):
    with started(work, "serve") as target:
        expect(target, "ready")
        ask(target, 1)
        with recorder(*FAULTS, "-N", "-o", data, "-p", target.pid, env={**os.environ, "HOME": str(tmp_path)}) as job:
            wait_until_recording(data)
            ask(target, 5)
            job.terminate()
            finish(job)
    listed = perf("buildid-list", "-i", data).stdout
    assert str(work) in listed and "ld-linux" not in listed
    assert not (tmp_path / ".debug").exists()
