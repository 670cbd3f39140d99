"""bough top, on a program whose page faults are in known places."""
import itertools
import os
import re
import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from recording import started
from support import BOUGH, bough
from terminal import eventually

FAULTS = ("-e", "page-faults:u", "-c", "1", "-d", "0.1")


@pytest.fixture(scope="module")
def binary(build):
    return build("phases.c", "-O0", "-g")


@pytest.fixture
def target(binary):
    with subprocess.Popen([binary], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def read_updates(output):
    """Gives the rows of each update, as lists of words."""
    rows = None
    for line in output:
        if line.startswith("# Total Lost"):
            if rows is not None:
                yield rows
            rows = []
        elif line.strip() and line[0] != "#":
            rows.append(line.split())
    yield rows


@contextmanager
def top(*options):
    with subprocess.Popen([BOUGH, "top", *map(str, options)], stdout=subprocess.PIPE, text=True,
                          errors="replace") as process:
        try:
            yield process, itertools.islice(read_updates(process.stdout), 1000)
        finally:
            process.kill()


def counts(updates):
    return ({row[-1]: int(row[1]) for row in rows} for rows in updates)


def test_old_samples_fade_by_an_eighth(target):
    with top(*FAULTS, "-p", target.pid, "-n", "-s", "sym") as (_, updates):
        next(count for count in counts(updates) if count.get("before", 0) > 200)
        target.send_signal(signal.SIGUSR1)
        next(count for count in counts(updates) if "after" in count)
        left = [count["before"] for count in itertools.islice(counts(updates), 8)]
        assert all(abs(later - earlier * 7 / 8) < 1 for earlier, later in zip(left, left[1:])), left


def test_zero_forgets_at_once(target):
    with top(*FAULTS, "-p", target.pid, "-n", "-z", "-s", "sym") as (_, updates):
        next(count for count in counts(updates) if "before" in count)
        target.send_signal(signal.SIGUSR1)
        next(count for count in counts(updates) if "after" in count)
        assert "before" not in next(counts(updates))


def test_idle_target_fades_to_nothing(target):
    with top(*FAULTS[:3], 500, "-d", "0.1", "-p", target.pid) as (_, updates):
        next(rows for rows in updates if rows)
        target.send_signal(signal.SIGSTOP)
        try:
            assert [] in updates
        finally:
            target.send_signal(signal.SIGCONT)


def test_target_that_never_runs(terminal, target):
    target.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: Path(f"/proc/{target.pid}/stat").read_text().split()[2] == "T")
        terminal.start("top", *FAULTS, "-p", target.pid)
        terminal.expect(r"\[live\].*no rows")
        terminal.quit()
    finally:
        target.send_signal(signal.SIGCONT)


def test_text_ends_with_the_target(target):
    with top(*FAULTS, "-p", target.pid, "-E", 1) as (process, updates):
        next(rows for rows in updates if rows and rows[0][-1] == "before")
        target.stdin.close()
        assert [row[1:] for row in list(updates)[-1]] == [["phases", "phases", "[.]", "before"]]
        assert process.wait() == 0


def test_whole_system(target):
    with top(*FAULTS, "-s", "pid", "-E", 10000) as (_, updates):
        assert any(f"{target.pid}:phases" in row for rows in updates for row in rows)


def test_names_and_stacks_outlast_many_processes(target):
    """So many come and go that the maps are moved several times."""
    with top(*FAULTS[:3], 20, "-d", "0.1", "-g", "-z", "--no-children", "-p", target.pid, "-s", "tid,dso,sym",
             "-E", 1) as (_, updates):
        next(updates)
        target.send_signal(signal.SIGUSR2)
        first = reaped_faults(target)
        next(rows for rows in updates if reaped_faults(target) > first + 80000)
        target.send_signal(signal.SIGUSR1)
        rows = next(rows for rows in updates if rows and rows[0][-1] == "after")
        assert rows[0][1:] == [f"{target.pid}:phases", "phases", "[.]", "after"]
        assert rows[2:4] == [["---after"], ["main"]]


def test_a_jit_map_is_followed_as_it_grows(build):
    """There is no map at first. Later names are for new addresses, and for used ones."""
    with subprocess.Popen([build("late_jit.c", "-O0")], stdin=subprocess.PIPE, bufsize=0) as compiler:
        with top(*FAULTS, "-p", compiler.pid, "-n", "-z", "-s", "sym") as (_, updates):
            next(count for count in counts(updates) if any(name.startswith("0x") for name in count))
            for name in ("first", "in_its_place", "elsewhere"):
                compiler.stdin.write(f"{name}\n".encode())
                assert any(list(count) == [name] for count in counts(updates))


def test_a_jitdump_that_grows_for_long_takes_few_mappings(build, tmp_path):
    """The oldest code keeps its name, and each later function gets its one sample."""
    with started(build("growing_dump.c", "-O0"), cwd=tmp_path) as compiler:
        compiler.stdout.readline()
        with top(*FAULTS, "-p", compiler.pid, "-n", "-z", "-s", "sym", "-E", 9999) as (process, updates):
            steps = Counter()
            for count in itertools.islice(filter(None, counts(updates)), 30):
                steps.update({int(name[5:]): count[name] for name in count if name.startswith("step_")})
            assert 0 < maps_of(process.pid).count(".dump") < 16
    oldest = steps.pop(0)
    assert steps == Counter(range(min(steps), max(steps) + 1)) and abs(oldest - len(steps)) <= 1


def test_a_jitdump_that_is_truncated_keeps_its_names(terminal, build, tmp_path):
    """The code that the file has lost reads as zeros, which must not be listed."""
    with started(build("growing_dump.c", "-O0"), cwd=tmp_path) as compiler:
        compiler.stdout.readline()
        terminal.start("top", *FAULTS, "-p", compiler.pid)
        terminal.expect(r"step_0\b[^\0]*step_[1-9]")
        compiler.send_signal(signal.SIGSTOP)
        os.truncate(tmp_path / f"jit-{compiler.pid}.dump", 0)
        terminal.press("/", "step_0", "Enter", "a")
        terminal.expect(r"No listing[^\0]*lost\s+this\s+code")
        terminal.press("q")
        terminal.expect(r"\[\.\] step_0[^\0]*\[live\]")
        terminal.quit()


@contextmanager
def short_lives(build, folder):
    """Gives the program's id, and a function that has it run so many new binaries."""
    with subprocess.Popen([build("short_lives.c", "-O0", "-g")], cwd=folder, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as parent:
        def run_copies(count):
            parent.stdin.write(b"%d\n" % count)
            parent.stdout.readline()
        yield parent.pid, run_copies


@pytest.mark.parametrize("stacks", [(), ("--call-graph", "dwarf,256", "--no-children")])
def test_binaries_of_ended_processes_are_let_go(build, tmp_path, stacks):
    """Their files are mapped while top keeps their symbols. Those that take their place get their own names."""
    def kept_files():
        return re.findall(r"/(copy-\d+|jit-\d+\.dump)", maps_of(process.pid))

    def await_names():
        wanted = {"store", "mapped", "dumped"}
        while wanted:
            run_copies(8)
            for _ in range(4):
                wanted -= {row[-1] for row in next(updates)}

    with short_lives(build, tmp_path) as (pid, run_copies), \
            top(*FAULTS[:3], 10, "-d", "0.1", "-z", "-p", pid, "-s", "sym", "-E", 99, *stacks) as (process, updates):
        next(updates)
        await_names()
        assert (first := set(kept_files()))
        while first & set(kept_files()):
            await_names()
        await_names()


def test_an_open_annotation_outlasts_its_binary(terminal, build, tmp_path):
    def is_kept(name):
        return re.search(rf"/{name}\b", maps_of(terminal.pid))

    def has_gone(name):
        run_copies(8)
        time.sleep(0.2)
        return not is_kept(name)

    with short_lives(build, tmp_path) as (pid, run_copies):
        terminal.start("top", *FAULTS, "-p", pid)
        terminal.expect(r"\[live\]")
        terminal.press("/", "store", "Enter")
        run_copies(1)
        terminal.expect(r"copy-0 +\[.\] store")
        terminal.press("a", "z")
        terminal.expect(r"\Astore +copy-0\n.* 0 samples")
        run_copies(1)
        eventually(lambda: is_kept("copy-1"))
        eventually(lambda: has_gone("copy-1"))
        assert is_kept("copy-0")
        terminal.press("o", "q")
        eventually(lambda: has_gone("copy-0"))
        terminal.quit()


def maps_of(pid):
    return Path(f"/proc/{pid}/maps").read_text()


def reaped_faults(process):
    return int(Path(f"/proc/{process.pid}/stat").read_text().split()[10])


def test_browser_follows_the_stream(terminal, target):
    terminal.start("top", *FAULTS, "-g", "--no-children", "-p", target.pid)
    terminal.expect(r"^\+ +[\d.]+% +phases +phases +\[\.\] before[^\0]*\[live\]")
    terminal.press("/", "before", "Enter", "+")
    terminal.expect(r"^- .*before\n +\+ [\d.]+% main")
    terminal.press("a")
    terminal.expect_selected(r"100.00 │ +movb +\$0x1")
    target.send_signal(signal.SIGUSR1)
    terminal.expect(r"samples of page-faults:u \([1-4]?\d\.\d+% of all")
    terminal.press("q")
    terminal.expect(r"^- .*before\n +\+ [1-4]?\d\.\d+% main")
    terminal.press("/", "Enter", "z")
    terminal.expect("after", absent="before")
    terminal.press("f")
    terminal.expect(r"\[frozen\]")
    target.stdin.close()
    terminal.press("f")
    terminal.expect(r"\[ended\]")
    terminal.quit()


def test_interrupt_restores_the_terminal(terminal, target):
    terminal.start("top", "-F", 99, "-p", target.pid)
    terminal.expect(r"\[live\]")
    terminal.press("C-c")
    terminal.expect_restored(130)


@pytest.mark.parametrize("options, status, words", [
    (("-d", "0"), 129, "not a number of seconds"), (("-E", "x"), 129, "not a number from 1"),
    (("-F", "1", "-c", "1"), 1, "both set the rate"), (("-p", "2147483647"), 1, "2147483647")])
def test_bad_options(options, status, words):
    assert words in bough("top", *options, status=status).stderr


def test_bad_sort_key_ends_the_recording(target):
    assert "cannot sort by 'nothing'" in bough("top", "-p", target.pid, "-s", "nothing", status=1).stderr
