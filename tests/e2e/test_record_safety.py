"""`bough record` loses nothing, leaves the program alone, and says why it refuses."""
import os
import pty
import re
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from recording import (FAULTS, ask, attributes, expect, finish, needs_root, recorder, records, script, touches,
                       wait_until)
from support import BOUGH, bough, perf, run


@pytest.fixture(scope="module")
def work(build):
    return build("record_work.c", "-O0", "-pthread")


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_killed_recorder_leaves_a_whole_file(work, data, options):
    with recorder(*FAULTS, *options, "-o", data, work, "serve") as recording:
        expect(recording, "ready")
        ask(recording, 123)
        wait_until(lambda: perf("script", "-i", data, "-F", "ip,sym", status=None).stdout.count(" touch\n") == 123)
        recording.kill()
        recording.wait()
        ask(recording, 1)  # the program runs on
    assert len(touches(data)) == 123
    assert "perf version : bough" in perf("report", "--header-only", "-i", data).stdout
    assert bough("script", "-i", data).stderr == ""


def test_file_without_its_feature_table(work, data):
    """As a recorder leaves it that is killed in the middle of a write."""
    bough("record", *FAULTS, "-z", "-o", data, work, "touch", 50)
    with data.open("r+b") as file:
        file.seek(72)
        file.write(bytes(32))
    assert len(touches(data)) == 50
    assert bough("evlist", "-i", data).stdout == "page-faults:u\n"


def test_full_disk(work, data):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))
    with recorder(*FAULTS, "-N", "-o", data, work, "serve", preexec_fn=limit) as recording:
        expect(recording, "ready")
        ask(recording, 100)
        wait_until(lambda: sum(kind == 9 for kind, _ in records(data)) > 100 and
                   bough("script", "-i", data, "-F", "ip,sym", status=None).stdout.count("touch") >= 100)
        ask(recording, 5000)
        assert "File too large" in recording.stderr.readline()
        ask(recording, 1)  # the program runs on
        assert f"cannot write {data}: File too large; it holds what was recorded" in finish(recording, status=1)
    assert len(touches(data)) >= 100


def test_lost_samples_are_counted(work, data):
    with recorder(*FAULTS, "-m", "1", "-o", data, work, "serve") as recording:
        expect(recording, "ready")
        recording.send_signal(signal.SIGSTOP)
        ask(recording, 5000)
        recording.send_signal(signal.SIGCONT)
        lost = int(re.search(r"the kernel dropped (\d+) records", finish(recording))[1])
    assert 5000 <= lost + len(touches(data)) < 5300
    assert re.search(rf"LOST_SAMPLES events: +{lost}\b", perf("report", "--stats", "-i", data).stdout)
    assert f"Total Lost Samples: {lost}\n" in bough("report", "--stdio", "-i", data).stdout


def test_existing_output_becomes_old(data):
    data.write_text("earlier")
    data.chmod(0o644)
    bough("record", "-o", data, "true")
    assert data.with_name("perf.data.old").read_text() == "earlier"
    assert data.stat().st_mode & 0o777 == 0o600


def test_empty_output_keeps_the_older_backup(data):
    data.touch(0o644)
    data.with_name("perf.data.old").write_text("earlier")
    bough("record", "-o", data, "true")
    assert data.with_name("perf.data.old").read_text() == "earlier"
    assert data.stat().st_mode & 0o777 == 0o600 and attributes(data)


def test_program_output_stays_out_of_the_recording(work, data):
    command = f"{BOUGH} record -q {' '.join(FAULTS)} -o /proc/self/fd/1 sh -c 'echo hello; {work} touch 9' >{data}"
    assert run("sh", "-c", command).stderr == "hello\n"
    assert len(touches(data)) == 9


def test_fifo_is_not_replaced(work, data):
    os.mkfifo(data)
    with recorder(*FAULTS, "-o", data, work, "touch", 9) as recording:
        assert bough("script", "-i", data, "-F", "ip,sym").stdout.count(" touch\n") == 9
        finish(recording)
    assert data.is_fifo()


@pytest.mark.parametrize("arguments, message", [
    (("no-such-command",), "cannot run no-such-command: command not found"),
    (("./missing",), "cannot run ./missing: No such file or directory"),
    (("./perf.data",), "cannot run ./perf.data: Permission denied"),
    (("./broken",), "cannot run ./broken, for lack of its interpreter or loader"),
    (("-p", "2147483647"), "there is no process 2147483647"),
    (("-C", "60000", "true"), "CPU 60000 is not online"),
    (("-e", "software/config=999/u", "true"), "cannot record software/config=999/u: this machine has no counter"),
    (("-F", "99", "-c", "5", "true"), "-F and -c both set the rate"),
    (("-F", "fast", "true"), "-F: 'fast' is not a number"),
    (("-m", "3X", "true"), "-m: '3X' is neither"),
    (("--call-graph", "dwarf,70000", "true"), "'70000' is not a number from 1 to 65528"),
    (("--call-graph", "lbr", "true"), "no LBR call stack"),
    (("-k", "sundial", "true"), "'sundial' is not a clock"),
    (("-D", "-1", "true"), "without --control"),
    (("--overwrite", "true"), "--overwrite is not supported"),
    (("-o", "absent/perf.data", "touch", "ran"), "cannot create absent/perf.data: No such file"),
    (("-o", ".", "touch", "ran"), "cannot write .: Is a directory"),
])
def test_refusal_leaves_all_as_it_was(data, arguments, message):
    data.write_text("earlier")
    broken = data.with_name("broken")
    broken.write_text("#!/no/such/interpreter\n")
    broken.chmod(0o755)
    result = bough("record", "-q", *arguments, cwd=data.parent, status=None)
    assert result.returncode > 0 and message in result.stderr and result.stderr.count("\n") == 1
    assert data.read_text() == "earlier" and sorted(os.listdir(data.parent)) == ["broken", "perf.data"]


@pytest.mark.parametrize("command, status", [("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM)])
def test_exit_status(data, command, status):
    bough("record", "-o", data, "sh", "-c", command, status=status)
    assert attributes(data)


def test_program_keeps_its_surroundings(data):
    probe = ("sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd; cat")
    assert bough("record", "-o", data, *probe, input="typed").stdout == run(*probe, input="typed").stdout


def test_signal_to_the_recorder_is_passed_on(work, data):
    with recorder(*FAULTS, "-o", data, work, "interrupt", 30,
                  preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as recording:
        expect(recording, "ready")
        recording.send_signal(signal.SIGINT)
        finish(recording, status=7)
    assert len(touches(data)) == 30


def test_control_c_reaches_the_program_once(work, data):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(BOUGH, [BOUGH, "record", "-q", *FAULTS, "-o", data, work, "interrupt", "30"])
    with open(terminal, "r+b", 0) as screen:
        assert screen.readline() == b"ready\r\n"
        screen.write(b"\x03")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7
    assert len(touches(data)) == 30


@pytest.fixture
def as_nobody(work):
    """Runs `bough record` with no privileges, in a folder that has a copy of the workload."""
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(BOUGH, Path(folder, "bough"))
        shutil.copy(work, folder)
        os.chown(folder, 65534, 65534)

        def record(*arguments, status=0):
            return run("./bough", "record", *arguments, cwd=folder, env={"HOME": folder}, status=status,
                       user=65534, group=65534, extra_groups=[]).stderr
        yield record, Path(folder, "perf.data")


@needs_root
@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_unprivileged_user_records_user_space(as_nobody, method):
    record, data = as_nobody
    errors = record("--call-graph", method, "-F", "500", "./record_work", "spin", 50)
    assert errors.count("recording user space only, because kernel.perf_event_paranoid is 2") == 1
    assert re.match(r"(cycles|cpu-clock):u: .*exclude_kernel: 1", attributes(data))
    assert ["spin"] in [row[1:] for row in script(data, "ip,sym", "-G")]


@needs_root
def test_unprivileged_refusals_name_the_remedy(as_nobody):
    record, data = as_nobody
    assert "sysctl kernel.perf_event_paranoid=0" in record("-a", "true", status=1)
    assert "sysctl kernel.perf_event_paranoid=1" in record("-e", "cpu-clock:k", "true", status=1)
    assert "belongs to another user" in record("-p", os.getpid(), status=1)
    assert "use a smaller -m" in record("-m", "1G", "true", status=1)
    assert not data.exists()
