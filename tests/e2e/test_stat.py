"""`bough stat` against known counts, and against perf on the same mocked hardware."""
import contextlib
import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import BOUGH, bough, perf, run
from tracing import NOBODY, labels, public_folder

# type, config, value, time enabled, time running
HARDWARE = {
    "cycles": (0, 0, 1000000, 4000, 1000),
    "instructions": (0, 1, 3000000, 4000, 2000),
    "branches": (0, 4, 800000, 4000, 4000),
    "branch-misses": (0, 5, 15000, 4000, 3000),
    "bus-cycles": (0, 6, 0, 4000, 0),
    "L1-dcache-loads": (3, 0, 500000, 4000, 4000),
    "L1-dcache-load-misses": (3, 1 << 16, 25000, 4000, 4000),
}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture(autouse=True)
def plain_numbers(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")


@pytest.fixture(name="mock", scope="module")
def mock_fixture(build):
    return {"LD_PRELOAD": str(build("mock_counters.c", "-shared", "-fPIC")), "ASAN_OPTIONS": "verify_asan_link_order=0",
            "COUNTERS": " ".join(":".join(map(str, row)) for row in HARDWARE.values())}


@pytest.fixture(name="work", scope="module")
def work_fixture(build):
    """A program, and an event that it causes exactly 3000 times."""
    program = build("counted_work.c", "-O2", "-pthread", "-no-pie")
    event = f"mem:{labels(program)['watched']:#x}:w:u"
    if "not supported" in perf("stat", "-e", event, "true", status=None).stderr:
        pytest.skip("this machine has no hardware breakpoints")
    return program, event


def rows(text):
    return list(csv.reader(text.splitlines()))


def count(*arguments, **options):
    return rows(bough("stat", "-x,", *arguments, **options).stderr)


def shape(text):
    """The lines, with each number blanked but for where it ends."""
    return [re.sub(r"[\d.]+", lambda number: "N".rjust(len(number[0])), line).rstrip()
            for line in re.sub(r" .?/sec", " /sec", text).splitlines() if line]


@contextlib.contextmanager
def started(*command):
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("options, expected", [((), "3000"), (("-i",), "1000"), (("-r", "3"), "3000")])
def test_counts_threads_and_children_exactly(work, options, expected):
    program, event = work
    arguments = ("stat", "-x,", "-e", event, *options, program)
    assert rows(bough(*arguments, input="").stderr)[0][0] == expected
    assert rows(perf(*arguments, input="").stderr)[0][0] == expected


@pytest.mark.parametrize("option, expected", [("-p", 3000), ("-t", 2000)])
def test_attaches_and_adds_up_intervals_until_the_target_ends(work, option, expected):
    program, event = work
    with started(program) as target:
        target.stdout.readline()
        with started(BOUGH, "stat", "-x,", "-I", 10, "-e", event, option, target.pid) as counter:
            assert rows(counter.stderr.readline())[0][1] in ("<not counted>", "0")
            target.stdin.close()
            found = rows(counter.stderr.read())
            assert counter.wait() == 0
    assert sum(int(row[1]) for row in found if row[1].isdigit()) == expected
    assert [float(row[0]) for row in found] == sorted(float(row[0]) for row in found)


def test_a_thread_that_is_born_while_attaching_is_counted(mock):
    """The Nth opening reads N times 800,000. The first is given up, and the next two are the two threads'."""
    script = "import sys, threading as t; print(flush=True); input(); t.Thread(target=sys.stdin.read).start()"
    with started(sys.executable, "-c", script) as target:
        target.stdout.readline()
        birth = f"echo > /proc/{target.pid}/fd/0; until grep -q 'Threads:.2' /proc/{target.pid}/status; do :; done"
        found = count("-e", "branches", "-p", target.pid, "true", env={**mock, "AT_FIRST_OPENING": birth})
    assert found[0][0] == "4000000"


@needs_root
@pytest.mark.parametrize("options", [("-a",), ("-C", "0")])
def test_counts_on_cpus(work, options):
    program, event = work
    assert count("-e", event, *options, "taskset", "-c", 0, program, input="")[0][0] == "3000"


@needs_root
def test_other_cpus_are_left_out(work):
    if 1 not in os.sched_getaffinity(0):
        pytest.skip("needs a second CPU")
    program, event = work
    assert count("-e", event, "-C", 1, "taskset", "-c", 0, program, input="")[0][0] == "0"


def test_scales_marks_and_derives_as_perf_does(mock):
    arguments = ("stat", "-x,", "-e", ",".join([*HARDWARE, "cache-misses"]), "true")
    found = rows(bough(*arguments, env=mock).stderr)
    assert found == rows(perf(*arguments, env=mock).stderr)
    assert [(row[0], *row[4:]) for row in found] == [
        ("4000000", "25.00", "", ""), ("6000000", "50.00", "1.50", "insn per cycle"), ("800000", "100.00", "", ""),
        ("20000", "75.00", "2.50", "of all branches"), ("<not counted>", "0.00", "", ""), ("500000", "100.00", "", ""),
        ("25000", "100.00", "5.00", "of all L1-dcache accesses"), ("<not supported>", "100.00", "", "")]


def test_table_shows_the_share_of_time_counted(mock):
    arguments = ("stat", "-e", "cycles,instructions,branches,branch-misses,bus-cycles", "true")
    ours, theirs = (tool(*arguments, env=mock).stderr.splitlines()[:8] for tool in (bough, perf))
    assert [line.split() for line in ours] == [line.split() for line in theirs]
    assert ours[4] == theirs[4] and ours[4].endswith("(50.00%)")


def test_counters_that_cannot_count_in_guests(mock, tmp_path):
    environment = {**mock, "NO_GUESTS": "1"}
    found = count("-e", "branches,branches:G", "true", env=environment)
    assert [row[0] for row in found] == ["800000", "<not supported>"]
    bough("record", "-N", "-e", "cycles", "-o", tmp_path / "data", "true", env=environment)
    assert bough("evlist", "-i", tmp_path / "data").stdout == "cycles\n"


def test_rates_follow_from_the_clock(mock):
    found = count("-e", "task-clock,duration_time,cycles,branches,faults", "true", env=mock)
    clock, duration, cycles, *others = found
    nanoseconds = int(clock[3])
    assert float(clock[0]) == pytest.approx(nanoseconds / 1e6, rel=0.05)
    assert float(clock[5]) == pytest.approx(nanoseconds / int(duration[0]), rel=0.05, abs=0.001)
    assert (float(cycles[5]), cycles[6]) == (pytest.approx(4e6 / nanoseconds, rel=0.05, abs=0.001), "GHz")
    for row in others:
        factor = {"/": 1, "K": 1e3, "M": 1e6, "G": 1e9}[row[6][0]]
        assert float(row[5]) * factor == pytest.approx(int(row[0]) * 1e9 / nanoseconds, rel=0.05)


def test_ratios_pair_only_events_of_the_same_privilege(mock):
    assert [row[6] for row in count("-e", "cycles:H,instructions:uH,cycles:uH,branches:u,branch-misses:uI", "true",
                                    env=mock)] == ["", "insn per cycle", "", "", ""]


def test_repeats_give_the_mean_and_its_error(mock):
    """The runs count 800,000, 1,600,000 and 2,400,000: the error of their mean is 800,000 / sqrt(3)."""
    assert count("-r", 3, "-e", "branches", "true", env=mock)[0][:4] == ["1600000", "", "branches", "28.87%"]
    text = bough("stat", "-r", 3, "-e", "branches", "true", env=mock).stderr
    assert "'true' (3 runs):" in text and "( +- 28.87% )" in text
    assert re.search(r"[\d.]+ \+- [\d.]+ seconds time elapsed  \( \+- *[\d.]+% \)", text)


def test_groups(mock):
    assert [row[0] for row in count("-e", "{cache-misses,cycles,branches}", "true", env=mock)] == [
        "<not supported>", "4000000", "800000"]
    crowded = "{cycles,instructions,branches}"
    assert "branches together with the rest" in bough("stat", "-e", crowded, "true", env=mock, status=1).stderr
    assert [row[0] for row in count("-e", crowded + ":W", "true", env=mock)] == ["4000000", "6000000", "800000"]
    first, second = count("-e", "{faults,page-faults}", "true")
    assert first[0] == second[0] != "0" and first[3] == second[3]


@pytest.mark.parametrize("options", [(), ("-d",), ("-ddd",), pytest.param(("-a",), marks=needs_root)])
def test_default_events_are_perfs(options, mock):
    ours, theirs = ([row[1:3] for row in rows(tool("stat", "-x,", *options, "true", env=mock).stderr) if row[2]]
                    for tool in (bough, perf))
    assert ours == theirs


@pytest.mark.parametrize("options", [(), ("-I", "100000"), ("-p", os.getpid()),
                                     pytest.param(("-a",), marks=needs_root), pytest.param(("-C0",), marks=needs_root)])
def test_layout_is_perfs(options, mock):
    """perf prints no interval for a command that has ended before it first looks."""
    command = ("sleep", "0.5") if "-I" in options else ("true", "word")
    ours, theirs = (shape(tool("stat", "-e", "branches,cache-misses,L1-dcache-loads,L1-dcache-load-misses", *options,
                               *command, env=mock).stderr) for tool in (bough, perf))
    assert ours == theirs


def test_name_with_the_separator_stays_one_field():
    assert count("-e", "faults/name='a,b'/", "true")[0][2] == "a,b"
    assert bough("stat", "-x", r"\t", "-e", "faults/name=x/", "true").stderr.split("\t")[2] == "x"


def test_command_keeps_its_output_and_status():
    result = bough("stat", "sh", "-c", "echo out; exit 7", status=7)
    assert result.stdout == "out\n" and "seconds time elapsed" in result.stderr
    assert "seconds time elapsed" in bough("stat", "sh", "-c", "kill $$", status=-signal.SIGTERM).stderr


def test_one_failed_run_fails_all(tmp_path):
    bough("stat", "-r", 2, "sh", "-c", "test -e ran || { touch ran; exit 3; }", cwd=tmp_path, status=3)


def test_every_run_starts_with_the_users_signals_and_limits():
    command = ("grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits")
    assert bough("stat", "-r", 3, *command).stdout == run(*command).stdout * 3


def test_interrupt_ends_the_repeats_and_prints():
    script = "trap 'exit 0' INT; echo ready; while :; do sleep 0.01; done"
    with started(BOUGH, "stat", "-r", 1000, "sh", "-c", script) as counter:
        counter.stdout.readline()
        counter.send_signal(signal.SIGINT)
        output, table = counter.communicate(timeout=60)
    assert output == "" and "seconds time elapsed" in table and counter.returncode == 0


def test_control_counts_only_what_is_enabled(work, tmp_path):
    program, event = work
    os.mkfifo(tmp_path / "in")
    os.mkfifo(tmp_path / "ack")
    script = f"{program}; echo enable >in; head -n1 ack; {program}; echo disable >in; head -n1 ack; {program}"
    found = count("-D", -1, "--control", "fifo:in,ack", "-e", event, "sh", "-c", script, cwd=tmp_path, input="")
    assert found[0][0] == "3000"


def test_output_file(tmp_path):
    path = tmp_path / "counts"
    path.write_text("earlier\n")
    bough("stat", "-o", path, "no-such-program", status=1)
    assert path.read_text() == "earlier\n"
    assert bough("stat", "-o", path, "true").stderr == ""
    assert path.read_text().startswith("# started on ")
    bough("stat", "--append", "-o", path, "true")
    assert path.read_text().count("seconds time elapsed") == 2


@needs_root
def count_with_pmus(folder, files, *arguments, **options):
    """Counts on a machine whose sysfs lists these files for its PMUs."""
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{contents}\n")
    if run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    script = f'mount --bind {folder} /sys/bus/event_source/devices && exec "$@"'
    return rows(run("unshare", "-m", "sh", "-c", script, "sh", BOUGH, "stat", "-x,", *arguments, **options).stderr)


def test_unit_and_scale_come_from_sysfs(mock, tmp_path):
    files = {"power/type": 77, "power/cpumask": 0, "power/format/event": "config:0-7", "power/events/energy": "event=2",
             "power/events/energy.scale": "2.5e-1", "power/events/energy.unit": "Joules"}
    found = count_with_pmus(tmp_path, files, "-e", "power/energy/", "true", env={**mock, "COUNTERS": "77:2:50:10:10"})
    assert found[0][:3] == ["12.50", "Joules", "power/energy/"]


ON_BOTH_KINDS = ("sh", "-c", "taskset -c 0 sleep 0.03; taskset -c 1 sleep 0.03")


@pytest.fixture(name="hybrid")
def hybrid_fixture(mock, tmp_path):
    """Counts with CPU 0 and CPU 1 as two kinds of core, whose cycles are page faults."""
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs CPUs 0 and 1")
    files = {"cpu_atom/type": 8, "cpu_atom/cpus": 0, "cpu_core/type": 9, "cpu_core/cpus": 1}
    return lambda *arguments, cpus=(0, 1), parts=1: count_with_pmus(
        tmp_path, files, *arguments, env={**mock, "HYBRID": str(parts)},
        preexec_fn=lambda: os.sched_setaffinity(0, cpus))


def test_the_counts_of_a_hybrid_processors_kinds_add_up(hybrid):
    atom, core, faults, clock = hybrid("-e", "cycles,faults,task-clock", *ON_BOTH_KINDS)
    assert int(atom[0]) > 0 and int(core[0]) > 0 and int(atom[0]) + int(core[0]) == int(faults[0])
    assert atom[4] == core[4] == "100.00" and int(atom[3]) + int(core[3]) == int(clock[3])
    rate, _ = hybrid("-e", "cpu_atom/branches/,task-clock", *ON_BOTH_KINDS)
    factor = {"/": 1, "K": 1e3, "M": 1e6}[rate[6][0]]
    assert rate[4] == "100.00" and float(rate[5]) * factor == pytest.approx(int(rate[0]) * 1e9 / int(rate[3]), rel=0.01)


def test_hybrid_intervals_are_not_scaled(hybrid):
    found = hybrid("-I", 10, "-e", "cycles,faults", *ON_BOTH_KINDS)
    assert {row[5] for row in found} == {"100.00"}
    cycles, faults = (sum(int(row[1]) for row in found if name in row[3] and row[1].isdigit())
                      for name in ("cycles", "faults"))
    assert cycles == faults


def test_a_shared_counter_is_scaled_to_the_time_on_its_kind(hybrid):
    atom, core, faults = hybrid("-e", "cycles,faults", *ON_BOTH_KINDS, parts=4)
    assert (atom[4], core[4]) == ("25.00", "100.00")
    assert int(atom[0]) + int(core[0]) == pytest.approx(int(faults[0]), abs=4)


def test_a_kind_that_never_ran_the_task_counts_zero(hybrid):
    atom, core, faults = hybrid("-e", "cycles,faults", "true", cpus=[1])
    assert (atom[0], core[0]) == ("0", faults[0])


def test_ordinary_user_counts_user_space():
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs kernel.perf_event_paranoid = 2")
    with public_folder() as folder:
        assert ",faults:u," in run(folder / "bough", "stat", "-x,", "-e", "faults", "true", **NOBODY).stderr
        assert "paranoid is 2" in run(folder / "bough", "stat", "-a", "true", status=1, **NOBODY).stderr


@pytest.mark.parametrize("arguments, status, cause", [
    (("-e", "cylces", "true"), 129, "did you mean"), (("-e", "cs,", "true"), 129, "'cs,'"),
    (("-r", "0", "true"), 129, "'0' is not a number"), (("-x", "", "true"), 129, "separator is empty"),
    (("-r", "2"), 1, "needs a command"), (("-r2", "-I10", "true"), 1, "exclude each other"),
    (("-a", "-p", os.getpid()), 1, "give one kind"), (("-p", "4194304"), 1, "no process 4194304"),
    (("-C", "4000", "true"), 1, "CPU 4000 is not online"), (("no-such-program",), 1, "no-such-program"),
    (("-o", "/dev/null/counts", "echo", "ran"), 1, "cannot write"), (("-o", "/dev/full", "true"), 1, "No space")])
def test_refusals(arguments, status, cause):
    result = bough("stat", *arguments, status=status)
    assert cause in result.stderr.splitlines()[-1] and not result.stdout
