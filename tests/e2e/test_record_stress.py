"""Under strain, each way of recording leaves the program unharmed, and a file on which Bough and perf agree."""
import fcntl
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from recording import FAULTS, attributes, expect, finish, needs_root, recorder, started, touches, wait_until_recording
from support import BOUGH, bough, perf, run

PAGES_PER_TASK = 5
EXACT = {"plain": FAULTS, "stacks": (*FAULTS, "-g"), "compressed": (*FAULTS, "-z")}
ATTACHING = {**EXACT, "look-ahead": ("-b", "--branch-source", "lookahead")}
WAYS = {**ATTACHING, "emulator": ("-g", "--branch-source", "emulator")}


@pytest.fixture(scope="module")
def work(build):
    return build("stress_work.c", "-O1", "-pthread")


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def sample_count(data):
    """On which Bough and perf must agree."""
    arguments = ("script", "-f", "-i", data, "-F", "tid", "-G")
    threads = sorted(bough(*arguments).stdout.split())
    assert threads == sorted(perf(*arguments).stdout.split())
    return len(threads)


def lost_count(errors):
    return sum(map(int, re.findall(r"dropped (\d+) records", errors)))


def check_every_task(way, data, errors, task_count):
    """Each has all its samples, or else the loss was counted."""
    assert f"wrote {sample_count(data)} sample" in errors
    if way in EXACT and not lost_count(errors):
        assert Counter(Counter(touches(data)).values()) == {PAGES_PER_TASK: task_count}
    elif way in EXACT:
        assert sample_count(data) + lost_count(errors) >= PAGES_PER_TASK * task_count


@pytest.mark.parametrize("way", WAYS)
def test_fork_storm(work, data, way):
    depth = 4 if way == "emulator" else 7
    result = bough("record", "-N", *WAYS[way], "-o", data, work, "storm", depth)
    assert result.stdout == "unharmed\n"
    check_every_task(way, data, result.stderr, 2 ** depth)


@pytest.mark.parametrize("way", ["stacks", "look-ahead"])
def test_a_thousand_threads_into_a_pipe(work, data, way):
    errors = run("sh", "-c", f'"$@" | cat >{data}', "sh", BOUGH, "record", "-N", *WAYS[way], "-o", "-", work, "crowd",
                 1000, input="").stderr
    assert "unharmed\n" in errors
    check_every_task(way, data, errors, 1000)


def test_attaching_to_a_thousand_threads(work, data):
    with started(work, "crowd", 1000) as target:
        expect(target, "ready")
        refusal = bough("record", "-o", data, "-p", target.pid, preexec_fn=limit(resource.RLIMIT_NOFILE, 512), status=1)
        assert "raise `ulimit -Hn`" in refusal.stderr and not data.exists()
        with recorder("-N", *FAULTS, "-o", data, "-p", target.pid) as recording:
            wait_until_recording(data)
            assert target.communicate("")[0] == "unharmed\n"
            check_every_task("plain", data, finish(recording), 1000)


@needs_root
def test_recorder_goes_ahead_of_the_program_but_leaves_its_priority(data):
    if run("nice", "-n", "-1", "nice").stdout != "-1\n":
        pytest.skip("cannot raise priorities")
    assert bough("record", "-o", data, "sh", "-c", "nice; cut -d' ' -f19 /proc/$PPID/stat").stdout == "0\n-20\n"


def test_few_files_give_whole_stacks_or_a_refusal(work, data):
    statuses = set()
    for files in (9, 12, 20, 28, *range(32, 44, 2), 40 + 2 * os.cpu_count()):
        result = bough("record", "-N", *FAULTS, "-g", "-o", data, work, "touch", 3, status=None,
                       preexec_fn=limit(resource.RLIMIT_NOFILE, files))
        statuses.add(result.returncode)
        if result.returncode:
            assert "raise `ulimit -Hn`" in result.stderr and not result.stdout and not data.exists()
        else:
            assert len(re.findall(r" touch\n.* main\n", bough("script", "-i", data, "-F", "ip,sym").stdout)) == 3
    assert statuses == {0, 1}


def test_threads_that_get_no_clock_are_counted(work, data):
    files, threads = 64 + 2 * os.cpu_count(), 200 + 2 * os.cpu_count()
    result = bough("record", "-N", *WAYS["look-ahead"], "-o", data, work, "crowd", threads, input="",
                   preexec_fn=limit(resource.RLIMIT_NOFILE, files))
    count, = re.findall(r"for lack of a clock: (\d+) .*raise `ulimit -Hn`", result.stderr)
    assert threads - files < int(count) < threads and "unharmed" in result.stdout


def test_more_binaries_than_files(work, data, tmp_path):
    """Most of them are mapped and never sampled, which must not use up the descriptors."""
    count = 50 + 2 * os.cpu_count()
    run("gcc", "-shared", "-nostdlib", "-Wl,--build-id", "-o", tmp_path / "idle.so", "-xc", "-", input="void idle(){}")
    libraries = ":".join(str(shutil.copy(tmp_path / "idle.so", tmp_path / f"{number}.so")) for number in range(count))
    late = shutil.copy(work, tmp_path / "late")
    bough("record", *FAULTS, "-g", "-o", data, "sh", "-c", f"LD_PRELOAD={libraries} /bin/true; {late} touch 3",
          preexec_fn=limit(resource.RLIMIT_NOFILE, count), env={"PERF_BUILDID_DIR": str(tmp_path / "cache")})
    late.unlink()
    stacks = bough("script", "-i", data, "-F", "ip,sym", env={"PERF_BUILDID_DIR": str(tmp_path / "cache")}).stdout
    assert len(re.findall(r" touch\n.* main\n", stacks)) == 3


@needs_root
@pytest.mark.parametrize("way", ["compressed", "look-ahead"])
def test_ordinary_user_with_no_memory_to_lock(work, way):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 65534, 65534)
        result = run(shutil.copy(BOUGH, folder), "record", "-N", *WAYS[way], shutil.copy(work, folder), "storm", 2,
                     cwd=folder, user=65534, group=65534, extra_groups=[], preexec_fn=limit(resource.RLIMIT_MEMLOCK, 0))
        assert result.stdout == "unharmed\n"
        check_every_task(way, Path(folder, "perf.data"), result.stderr, 4)


def in_private_mounts(script, *arguments, **options):
    if run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    return run("unshare", "--mount", "sh", "-c", script, "sh", *arguments, **options)


@pytest.mark.parametrize("options", [("-g",), ATTACHING["look-ahead"]])
def test_highest_rate(work, data, options):
    """The kernel's limit reads as 20 kHz here, which a virtual machine survives."""
    data.with_name("limit").write_text("20000\n")
    result = in_private_mounts('mount --bind limit /proc/sys/kernel/perf_event_max_sample_rate && exec "$@"', BOUGH,
                               "record", "-N", "-F", "max", *options, work, "touch", 2000, cwd=data.parent)
    assert result.stdout == "unharmed\n" and "sample_freq }: 20000," in perf("evlist", "-v", "-i", data).stdout
    assert f"wrote {sample_count(data)} sample" in result.stderr and touches(data)


@pytest.mark.parametrize("way", WAYS)
def test_full_disk_counts_what_it_lost(work, data, way):
    data.with_name("disk").mkdir()
    rate = () if way in EXACT else ("-F", "10000")
    result = in_private_mounts('mount -t tmpfs -o size=12k none disk && "$@"; echo $?; cp disk/perf.data .', BOUGH,
                               "record", "-N", *WAYS[way], *rate, "-o", "disk/perf.data", work, "touch",
                               8000 if way == "compressed" else 2000, cwd=data.parent)
    assert result.stdout == "unharmed\n1\n" and "No space left on device" in result.stderr
    assert re.search(rf"wrote the first {sample_count(data)} samples; the next [1-9]\d* are lost", result.stderr)


def test_emulator_under_a_limit_on_file_size(work, data):
    result = bough("record", *WAYS["emulator"], "-o", data, work, "touch", 1, status=1,
                   preexec_fn=limit(resource.RLIMIT_FSIZE, 1 << 20))
    assert "raise `ulimit -f`" in result.stderr and not data.exists()


def test_emulator_that_loads_no_plugins(build, work, data):
    build("stress_work.c", "-static").rename(data.with_name("qemu-x86_64"))
    result = bough("record", *WAYS["emulator"], "-o", data, work, "touch", 1, env={"PATH": str(data.parent)}, status=1)
    assert "is linked statically, so it loads no plugin" in result.stderr and not data.exists()
    assert "--enable-plugins --target-list=x86_64-linux-user" in result.stderr
    data.with_name("qemu-execve-x86_64").symlink_to(shutil.which("qemu-x86_64"))
    bough("record", "-N", *WAYS["emulator"], "-c", 1000, "-o", data, work, "touch", 1, env={"PATH": str(data.parent)})
    assert sample_count(data)


@pytest.mark.parametrize("way", ["plain", "look-ahead", "emulator"])
@pytest.mark.parametrize("ahead", [-5, 1000])
def test_a_recorder_in_a_time_namespace_keeps_the_kernels_time(build, data, way, ahead):
    shifted = ("unshare", "--time", "--fork", f"--monotonic={ahead}")
    if run(*shifted, "true", status=None).returncode:
        pytest.skip("cannot make a time namespace")
    options = () if way == "plain" else WAYS[way]
    began, day = time.monotonic(), datetime.now()
    run(*shifted, BOUGH, "record", "-N", *options, "-o", data, build("renamed.c", "-O1", "-DNAME=spin"))
    rows = [line.split() for line in bough("script", "-i", data, "-G", "-F", "tod,time,ip,sym").stdout.splitlines()]
    assert all(day <= datetime.fromisoformat(" ".join(row[:2])) <= datetime.now() for row in rows)
    assert all(began <= float(row[2][:-1]) <= time.monotonic() for row in rows)
    assert "spin" in {row[-1] for row in rows}


@pytest.mark.parametrize("way", ["stacks", "look-ahead", "emulator"])
def test_closed_pipe(work, way):
    with recorder("-N", *WAYS[way], "-o", "-", work, "crowd", 20) as recording:
        assert os.read(recording.stdout.fileno(), 8) == b"PERFILE2"
        recording.stdout.close()
        errors = finish(recording, status=1)
    assert "Broken pipe" in errors and "unharmed\n" in errors


def test_pipe_that_does_not_block(work, data):
    reading, writing = os.pipe2(os.O_CLOEXEC)
    os.set_blocking(writing, False)
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    with subprocess.Popen([BOUGH, "record", "-N", *FAULTS, "-o", "-", work, "touch", "1000"], stdout=writing,
                          stderr=subprocess.PIPE, text=True) as recording, open(reading, "rb") as pipe:
        os.close(writing)
        data.write_bytes(pipe.read())
        finish(recording)
    assert len(touches(data)) == 1000


def test_closed_streams_stay_closed_and_take_no_files(work, data):
    run("sh", "-c", '"$@" <&- >&- 2>&-', "sh", BOUGH, "record", "-N", "-e", "cycles", *FAULTS, "-o", data, "sh", "-c",
        f"test ! -e /proc/$$/fd/2 && {work} touch 9 >/dev/null")
    assert "page-faults" in perf("evlist", "-i", data).stdout and len(touches(data)) >= 9


@pytest.mark.parametrize("way", ["stacks", "look-ahead"])
def test_target_that_ends_while_it_is_attached(work, data, way):
    for step in range(8):
        with started(work, "crowd", 50) as target:
            expect(target, "ready")
            with recorder("-N", *WAYS[way], "-o", data, "-p", target.pid) as recording:
                time.sleep(step * step * 0.0002)
                assert target.communicate("")[0] == "unharmed\n"
                errors = recording.communicate(timeout=60)[1]
        if recording.returncode:
            assert re.search("has ended|there is no process", errors) and not data.exists(), errors
        else:
            assert f"wrote {sample_count(data)} sample" in errors
            data.unlink()


@pytest.mark.parametrize("way", ["compressed", "stacks", "look-ahead", "emulator"])
def test_control_c_at_any_moment(work, data, way):
    """As a terminal does, this signals the whole group."""
    for step in range(6):
        with recorder("-N", *WAYS[way], "-o", data, work, "touch", 10 ** 7, start_new_session=True) as recording:
            time.sleep(step ** 3 * 0.0003)
            os.killpg(recording.pid, signal.SIGINT)
            errors = finish(recording, status=-signal.SIGINT)
        if data.exists():
            assert f"wrote {sample_count(data)} sample" in errors
            data.unlink()


def test_hangup_as_the_file_is_created(work, data):
    run("strace", "-o", "/dev/null", "-P", data, "-e", "inject=openat:signal=HUP", BOUGH, "record", "-N", "-o", data,
        work, "touch", 10 ** 6, status=-signal.SIGHUP)
    assert attributes(data) and bough("evlist", "-i", data).stdout
