"""jitdump files: against `perf inject --jit` on a real runtime, and on dumps that are built here."""
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time

import pytest
from support import BOUGH, PROGRAMS, bough, perf, run
from synthetic import BASIC, CALLCHAIN, SAMPLE_ID_ALL, USER_CONTEXT, Recording

PID, CHILD = 4200001, 4200002  # above any kernel's limit
CODE, SECOND = 0x7f0000000000, 10**9
USE_CLOCKID, MONOTONIC = 25, 1
UNKNOWN = "[unknown]"


class Dump:
    """Times are in seconds. The process's clock is `ahead` of the recording's."""

    def __init__(self, order="<", flags=0, version=1, pid=PID, created=1, ahead=0):
        self.order, self.count, self.pid, self.ahead = order, 0, pid, ahead
        self.data = bytearray(struct.pack(order + "6IQQ", 0x4a695444, version, 40, 62, 0, pid,
                                          int((created + ahead) * SECOND), flags))

    def entry(self, kind, when, body):
        self.data += struct.pack(self.order + "IIQ", kind, 16 + len(body), int((when + self.ahead) * SECOND)) + body

    def load(self, when, address, size, name):
        self.count += 1
        fields = struct.pack(self.order + "II4Q", self.pid, self.pid, address, address, size, self.count)
        self.entry(0, when, fields + name.encode() + b"\0" + b"\x90" * size)
        return self.count

    def move(self, when, number, old, new, size):
        self.entry(1, when, struct.pack(self.order + "II5Q", self.pid, self.pid, new, old, new, size, number))

    def write(self, folder):
        path = folder / f"jit-{self.pid}.dump"
        path.write_bytes(self.data)
        return path


class Run(Recording):
    """A process that has announced `dump` and has anonymous code at CODE."""

    def __init__(self, dump, clock=MONOTONIC, sample_type=BASIC, pid=PID, inode=0, announced=None, **options):
        super().__init__(sample_type, flags=(SAMPLE_ID_ALL,) if clock is None else (SAMPLE_ID_ALL, USE_CLOCKID),
                         **options)
        self.clock, self.pid = clock or 0, pid
        self.comm(pid, "runtime")
        self.mmap(pid, 0x1000, 0x1000, dump, identity=(0, 0, inode, 0), time=announced)
        self.mmap(pid, CODE, 1 << 30, "//anon", offset=CODE)

    def attr(self, index):
        attr = super().attr(index)
        return attr[:92] + self.pack("i", self.clock) + attr[96:]

    def at(self, *samples):
        for when, address in samples:
            self.sample(self.pid, address, time=int(when * SECOND), chain=[USER_CONTEXT, address])
        return self


def names_in(text):
    return [line.split(None, 1)[1].strip() for line in text.splitlines() if line.strip()]


def script(data, folder, *options):
    """Returns the names and the notices."""
    result = bough("script", "-i", data.write(folder / "perf.data"), "-F", "ip,sym,symoff", *options)
    return names_in(result.stdout), result.stderr


def injected(recording, fields):
    perf("inject", "--jit", "-i", recording, "-o", "injected.data", cwd=recording.parent)
    return perf("script", "-i", recording.parent / "injected.data", "-F", fields).stdout


def reused(**options):
    dump = Dump(**options)
    dump.load(2, CODE, 64, "first")
    dump.load(2, CODE + 64, 64, "neighbour")
    dump.load(4, CODE + 16, 48, "second")
    return dump


REUSE = ((1.5, CODE + 32), (2, CODE + 32), (3.9, CODE + 32), (4, CODE + 32), (5, CODE + 64), (5, CODE + 128))
IN_TIME = [UNKNOWN, "first+0x20", "first+0x20", "second+0x10", "neighbour+0x0", UNKNOWN]


@pytest.mark.parametrize("order, architecture", [("<", "x86_64"), (">", "s390x")])
@pytest.mark.parametrize("sample_type", [BASIC, BASIC | CALLCHAIN])
def test_a_reused_address_has_the_name_of_its_time(tmp_path, order, architecture, sample_type):
    data = Run(reused(order=order).write(tmp_path), sample_type=sample_type, order=order, architecture=architecture)
    assert script(data.at(*REUSE), tmp_path)[0] == IN_TIME


def test_moved_code_takes_its_name_along(tmp_path):
    dump = Dump()
    number = dump.load(2, CODE, 64, "mover")
    dump.move(3, number, CODE, CODE + 0xff0, 64)
    dump.move(4, number, CODE + 0xff0, CODE + 0x1000, 64)
    dump.move(5, 99, CODE + 0x1000, CODE, 64)
    data = Run(dump.write(tmp_path)).at((2.5, CODE + 1), (2.6, CODE + 0xff1), (3.5, CODE + 1), (3.6, CODE + 0x1001),
                                        (4.5, CODE + 0xff1), (5.5, CODE + 0x1001))
    assert script(data, tmp_path)[0] == ["mover+0x1", UNKNOWN, UNKNOWN, "mover+0x11", UNKNOWN, "mover+0x1"]


def test_random_loads_read_as_after_perf_inject(tmp_path):
    chance, dump, samples = random.Random(1), Dump(), []
    for index in range(200):
        address, size = CODE + 16 * chance.randrange(1000), chance.choice([16, 100, 5000])
        dump.load(2 + index, address, size, f"function{index}")
        samples += [(2.5 + index, address + chance.randrange(size)), (2.6 + index, chance.choice(samples or [
            (0, address)])[1])]
    found, _ = script(Run(dump.write(tmp_path)).at(*samples), tmp_path)
    assert found == names_in(injected(tmp_path / "perf.data", "ip,sym,symoff")) and UNKNOWN not in found


def test_a_hundred_thousand_loads(tmp_path):
    dump, slots = Dump(), list(range(50000))
    random.Random(2).shuffle(slots)
    loads = [(2 + index, CODE + 64 * slot) for index, slot in enumerate(slots * 2)]
    for when, address in loads:
        dump.load(when, address, 48, f"at{when}")
    found, _ = script(Run(dump.write(tmp_path)).at(*loads[::7]), tmp_path)
    assert found == [f"at{when}+0x0" for when, _ in loads[::7]]


@pytest.mark.parametrize("clock, flags, remedy", [(None, 0, "-k monotonic"), (4, 0, "-k monotonic"),
                                                  (MONOTONIC, 1, "CLOCK_MONOTONIC")])
def test_without_a_common_clock_a_reused_address_stays_bare(tmp_path, clock, flags, remedy):
    found, notices = script(Run(reused(flags=flags).write(tmp_path), clock).at(*REUSE[1:5]), tmp_path)
    assert found == [UNKNOWN, UNKNOWN, UNKNOWN, "neighbour+0x0"]
    assert "75.00% of the samples have no name" in notices and remedy in notices


@pytest.mark.parametrize("ahead", [-1, 1, 3600])
def test_a_shifted_clock_gives_no_wrong_name(tmp_path, ahead):
    found, notices = script(Run(reused(ahead=ahead, created=1.2).write(tmp_path)).at(*REUSE), tmp_path)
    assert set(found) == {UNKNOWN} and "time namespace" in notices


def test_a_header_with_the_time_of_day_shows_that_a_shifted_dump_is_this_runs(tmp_path):
    dump, day = reused(ahead=1), 1700000000
    struct.pack_into("<Q", dump.data, 24, day * 10**6)
    data = Run(dump.write(tmp_path)).at(*REUSE[1:5])
    data.clock_data(day * SECOND, SECOND)
    found, notices = script(data, tmp_path)
    assert found == [UNKNOWN, UNKNOWN, UNKNOWN, "neighbour+0x0"] and "time namespace" in notices


@pytest.mark.parametrize("age, name", [(1, "neighbour+0x0"), (-1, UNKNOWN)])
def test_a_process_that_was_found_running_may_have_slept_through_a_suspension(tmp_path, age, name):
    """The file's times do not fit its entries', but the header shows whether it is older than the recording."""
    dump, began = reused(), time.time_ns() - 2 * SECOND
    struct.pack_into("<Q", dump.data, 24, (began - age * SECOND) // 1000)
    data = Run(dump.write(tmp_path), announced=0).at((100, CODE + 64))
    data.features[4] = data.string(os.uname().release)
    data.clock_data(began, 100 * SECOND)
    assert script(data, tmp_path)[0] == [name]


@pytest.mark.parametrize("ahead, attach", [(0, True), (-1, False), (-1, True), (1000, False)])
def test_a_process_in_a_time_namespace(tmp_path, build, ahead, attach):
    """Each step of the program faults once in its new function, so the names count up one by one."""
    shifted = ("unshare", "--time", "--fork", "--kill-child", f"--monotonic={ahead}")
    if run(*shifted, "true", status=None).returncode:
        pytest.skip("cannot make a time namespace")
    data, program = tmp_path / "perf.data", build("growing_dump.c", "-O1")
    record = (BOUGH, "record", "-N", "-e", "page-faults:u", "-c1", "-o", data)

    def steps():
        result = bough("script", "-i", data, "-F", "ip,sym")
        return [int(number) for number in re.findall(r"step_([1-9]\d*)", result.stdout)], result.stderr

    with subprocess.Popen((*shifted, program) if attach else (*record, "sh", "-c", '"$@" & read line', "sh", *shifted,
                                                              program),
                          cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as started:
        started.stdout.readline()
        dump, = tmp_path.glob("jit-*.dump")
        pid = int(dump.stem.split("-")[1])
        try:
            if attach:
                run(*record, "-p", pid, "sleep", "0.2")
            else:
                while dump.stat().st_size < 40 * 136:
                    time.sleep(0.01)
                started.stdin.close()
                started.wait()
            running, _ = steps()
        finally:
            os.kill(pid, signal.SIGKILL)
        started.stdout.read()
    while os.path.exists(f"/proc/{pid}/ns/time"):
        time.sleep(0.01)
    assert running and running == list(range(running[0], running[0] + len(running)))
    ended, notices = steps()
    assert ended == running if not ahead else not ended and "time namespace" in notices


def test_a_change_of_protection_keeps_code_and_a_file_replaces_it(tmp_path):
    data = Run(reused().write(tmp_path))
    data.mmap(PID, CODE - 4096, 8192, "//anon", time=5 * SECOND)
    data.at((6, CODE + 64))
    data.mmap(PID, CODE, 4096, "/absent/library.so", time=7 * SECOND)
    assert script(data.at((8, CODE + 64)), tmp_path)[0] == ["neighbour+0x0", UNKNOWN]


def test_a_fork_keeps_the_code_of_its_time_and_an_exec_drops_it(tmp_path):
    data = Run(reused().write(tmp_path))
    data.fork(PID, CHILD, time=3 * SECOND)
    data.sample(CHILD, CODE + 32, time=5 * SECOND)
    data.at((6, CODE + 32))
    data.comm(PID, "other", is_exec=True)
    assert script(data.at((7, CODE + 32)), tmp_path)[0] == ["first+0x20", "second+0x10", UNKNOWN]


def test_a_dump_that_is_cut_anywhere_gives_its_whole_entries(tmp_path):
    whole = reused().data
    second_ends = 40 + 2 * (56 + 64) + len("first\0neighbour\0")
    for size in (0, 20, 41, 60, second_ends - 1, second_ends + 3, second_ends + 30, len(whole) - 1):
        dump = Dump()
        dump.data = whole[:size]
        found, notices = script(Run(dump.write(tmp_path)).at((3, CODE + 64)), tmp_path)
        assert found == ["neighbour+0x0" if size > second_ends else UNKNOWN]
        assert notices.count("it is cut short") == 1


@pytest.mark.parametrize("place, value, message", [
    (0, 0, "not a jitdump"), (4, 9, "version, 9,"), (8, 2**31, "not a jitdump"), (44, 0, "damaged at byte 40"),
    (84, 2**31, "damaged at byte 40")])
def test_damage_is_named(tmp_path, place, value, message):
    dump = reused()
    struct.pack_into("<I", dump.data, place, value)
    found, notices = script(Run(dump.write(tmp_path)).at((3, CODE)), tmp_path)
    assert found == [UNKNOWN] and message in notices


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a file away")
def test_another_users_dump_needs_force(tmp_path):
    path = reused().write(tmp_path)
    os.chown(path, 65534, 65534)
    found, notices = script(Run(path).at((3, CODE)), tmp_path)
    assert found == [UNKNOWN] and "belongs to another user" in notices
    assert script(Run(path).at((3, CODE)), tmp_path, "-f")[0] == ["first+0x0"]


def test_another_file_at_the_path_counts_only_under_symfs(tmp_path):
    path = reused().write(tmp_path)
    data = Run(path, inode=path.stat().st_ino + 1).at((3, CODE))
    found, notices = script(data, tmp_path)
    assert found == [UNKNOWN] and "is not the file that was mapped" in notices
    assert script(data, tmp_path, "--symfs", "/")[0] == ["first+0x0"]


def test_a_missing_dump_is_named(tmp_path):
    assert "/absent/jit-1.dump is gone" in script(Run("/absent/jit-1.dump").at((3, CODE)), tmp_path)[1]


def test_a_running_containers_dump_is_found_through_its_root(tmp_path):
    if run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    inside = tmp_path / "inside"
    inside.mkdir()
    commands = f"mount -t tmpfs none {inside} && cp {reused(pid=1).write(tmp_path)} {inside} && echo && read line"
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", commands], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as container:
        container.stdout.readline()
        assert script(Run(inside / "jit-1.dump", pid=container.pid).at(*REUSE), tmp_path)[0] == IN_TIME


def test_a_pipe_follows_a_dump_that_is_still_being_written(tmp_path):
    dump = reused()
    path = dump.write(tmp_path)
    path.write_bytes(dump.data[:-20])
    data = Run(path, sample_type=BASIC | CALLCHAIN, pid=os.getpid()).at((3, CODE + 32))
    data.finish_round()
    data.finish_round()
    early = data.as_pipe()
    data.at((5, CODE + 32), (6, CODE + 64))
    with subprocess.Popen([BOUGH, "script", "-i", "-", "-F", "ip,sym"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as reader:
        reader.stdin.write(early)
        reader.stdin.flush()
        deadline = time.monotonic() + 60
        while str(path) not in open(f"/proc/{reader.pid}/maps").read():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        with path.open("ab") as file:
            file.write(dump.data[-20:])
        text = reader.communicate(data.as_pipe()[len(early):])[0].decode()
    assert names_in(text) == ["first", "second", "neighbour"]


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize("recorder, options", [(perf, ("-k", "1")), (bough, ())])
def test_node_reads_as_after_perf_inject(tmp_path, recorder, options):
    data = tmp_path / "perf.data"
    recorder("record", "-N", "-e", "cpu-clock:u", *options, "-o", data, "node", "--expose-gc", "--perf-prof",
             PROGRAMS / "compiled.js", cwd=tmp_path)
    ours = bough("script", "-i", data, "-F", "ip,sym,symoff,dso").stdout.splitlines()
    theirs = injected(data, "ip,sym,symoff,dso").splitlines()
    assert len(ours) == len(theirs)
    compiled = [(a.rsplit(" (", 1)[0], b.rsplit(" (", 1)[0]) for a, b in zip(ours, theirs)
                if a.endswith(".dump)") or "/jitted-" in b]
    assert [a for a, _ in compiled] == [b for _, b in compiled]
    reread = bough("script", "-i", tmp_path / "injected.data", "-F", "ip,sym,symoff,dso").stdout.splitlines()
    assert [line for line in reread if "/jitted-" in line] == [line for line in theirs if "/jitted-" in line]
    assert len({name.split()[1] for name, _ in compiled if "step" in name}) > 10
