"""Plain -g: the recorder unwinds, and perf reads the call chains of programs whose stacks are known."""
import os
import platform
import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from recording import attributes, finish, needs_root, recorder, records, started, wait_until
from stacks import names, parse_stacks
from support import BOUGH, PROGRAMS, bough, perf, run

CLOCK = ("-e", "cpu-clock", "-F", "1000")
OPTIMISED = ("-O2", "-g", "-pthread", "-fomit-frame-pointer")
FRAME_POINTERS = ("-O2", "-g", "-pthread", "-fno-omit-frame-pointer")
START = r" main( \S+){2} _start"  # the C library's own names depend on its debug files
PLAIN = "spin work inner outer"
TRUNCATED = 0x7472756e63000000
COPY_TOO_SHORT, TOO_DEEP = 1, 5
SAMPLE, LOST, LOST_SAMPLES = 9, 2, 13
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.fixture(scope="module")
def program(build):
    return build("known_stacks.c", *OPTIMISED)


@pytest.fixture(scope="module")
def with_frame_pointers(build):
    return build("known_stacks.c", *FRAME_POINTERS)


def read(data, *options, reader=perf):
    return parse_stacks(reader("script", "-f", "-i", data, "--no-inline", "--max-stack", "2000", "-F",
                               "tid,ip,sym,dso", *options).stdout)


def spell(stack):
    """perf has no name for the mark at the end of a truncated stack."""
    return " ".join(f"[cut:{frame.address - TRUNCATED}]" if frame.address >> 24 == TRUNCATED >> 24 else frame.name
                    for frame in stack)


def check(data, pattern, *options, leaf="spin", least=0.97):
    """Enough of the stacks in `leaf` match, and every other one is marked as truncated."""
    stacks = [spell(stack) for stack in read(data, *options) if names(stack[:1]) == [leaf]]
    others = [stack for stack in stacks if not re.fullmatch(pattern, stack)]
    assert len(stacks) >= 20 and len(others) <= (1 - least) * len(stacks), (len(stacks), others[:1], len(others))
    assert all("[cut:" in stack for stack in others), others
    return stacks


def record(data, *arguments):
    return bough("record", "-g", *CLOCK, "-o", data, *arguments)


@pytest.mark.parametrize("flags, case, pattern", [
    (OPTIMISED, "plain", PLAIN + START),
    ((*FRAME_POINTERS, "-momit-leaf-frame-pointer"), "plain", PLAIN + START),
    (OPTIMISED, "large", PLAIN + " large" + START),
    (OPTIMISED, "signal", PLAIN + r" handler \S+ interrupted" + START),
    (OPTIMISED, "threads", PLAIN + r" thread_main \S+ \S+"),
    (OPTIMISED, "500", "spin work" + " recurse" * 500 + START),
    ((*OPTIMISED, "-static"), "plain", PLAIN + START),
    ((*OPTIMISED, "-Wl,--build-id=none"), "plain", PLAIN + START),
    ((*OPTIMISED, "-fno-asynchronous-unwind-tables", "-gz"), "plain", PLAIN + START),
    pytest.param(OPTIMISED, "generated", PLAIN + r" \S+ generated" + START, marks=needs_x86),
], ids=lambda value: value[-1] if isinstance(value, tuple) else value[:9])
def test_whole_stacks(build, data, flags, case, pattern):
    record(data, build("known_stacks.c", *flags), case, 200)
    check(data, pattern)


def test_the_pages_of_a_large_frame_need_not_have_been_touched(program, data):
    """The first copies end at such a page, until the recorder has seen one."""
    record(data, program, "sparse", 1000)
    assert re.fullmatch(PLAIN + " sparse" + START, check(data, PLAIN + " sparse" + START, least=0.5)[-1])


@pytest.mark.parametrize("flags", [(), ("-gsplit-dwarf",)])
def test_inlined_functions(build, data, flags):
    record(data, build("known_stacks.c", *OPTIMISED, *flags), "inlined", 200)
    check(data, "spin work inlining" + START, least=1)
    shown = " ".join(re.findall(r"^\t *\w+ (\w+)", bough("script", "-i", data, "-F", "ip,sym").stdout, re.M))
    assert shown.count("spin work inlined_inner inlined_outer inlining main") == shown.count("spin work")


def test_bough_and_perf_read_the_same_frames(program, data):
    record(data, program, "signal", 100)
    ours, theirs = ([[(frame.address % 4096, frame.image) for frame in stack] for stack in read(data, reader=reader)
                     if names(stack[:1]) == ["spin"]] for reader in (bough, perf))
    assert ours == theirs and ours


@pytest.mark.parametrize("method", [("-g",), ("--call-graph", "dwarf")])
def test_only_dwarf_writes_stack_memory(program, data, method):
    arguments = ("record", *method, *CLOCK, "-o")
    bough(*arguments, data, program, "secret", 50)
    piped = subprocess.run([BOUGH, *arguments, "-", program, "secret", "50"], capture_output=True, check=True).stdout
    facts = [b"the password is swordfish" in contents for contents in (data.read_bytes(), piped)]
    facts += [word in attributes(data) for word in ("STACK_USER", "REGS_USER", "sample_stack_user", "sample_regs_user")]
    assert facts == ["dwarf" in method] * 6


def test_samples_are_small_and_none_is_lost(program, data):
    errors = record(data, program, "plain", 500).stderr
    kinds = [kind for kind, _ in records(data)]
    assert f"wrote {kinds.count(SAMPLE)} samples" in errors and not {LOST, LOST_SAMPLES} & set(kinds)
    assert data.stat().st_size / kinds.count(SAMPLE) < 500


def test_no_sample_is_lost_while_large_tables_load(build, data, tmp_path):
    """A .debug_frame has no index, so all of it is read to find the program's own functions at its end."""
    (tmp_path / "many.s").write_text(".cfi_sections .debug_frame\n.rept 300000\n.cfi_startproc\nnop\n.cfi_endproc\n"
                                     '.endr\n.section .note.GNU-stack, ""\n')
    run("gcc", *OPTIMISED, "-fno-asynchronous-unwind-tables", tmp_path / "many.s", PROGRAMS / "known_stacks.c", "-o",
        tmp_path / "many")
    record(data, tmp_path / "many", "plain", 500)
    assert not {LOST, LOST_SAMPLES} & {kind for kind, _ in records(data)}
    check(data, PLAIN + START)


def test_a_stack_beyond_the_copy_is_marked(program, data):
    record(data, program, "huge", 100)
    check(data, PLAIN + rf" huge \[cut:{COPY_TOO_SHORT}\]", least=1)
    assert {tuple(names(stack)[-2:]) for stack in read(data, reader=bough) if names(stack[:1]) == ["spin"]} == {
        ("huge", "[truncated]")}
    errors = bough("script", "-i", data).stderr
    assert "-fno-omit-frame-pointer" in errors and "dwarf,SIZE" not in errors
    assert "[truncated]" not in bough("buildid-list", "--with-hits", "-i", data).stdout


@needs_x86
@pytest.mark.parametrize("case, rest", [("huge", r" main .*"), ("frameless", rf" frameless \[cut:{COPY_TOO_SHORT}\]")])
def test_frame_pointers_continue_a_stack_as_long_as_they_skip_nothing(with_frame_pointers, data, case, rest):
    record(data, with_frame_pointers, case, 100)
    check(data, PLAIN + " huge above_huge" + rest, least=1)


@pytest.mark.parametrize("event, case, frames", [("cpu-clock", 2000, 1024), ("cpu-clock/max-stack=9/", 20, 9)])
def test_too_many_frames(program, data, event, case, frames):
    bough("record", "-g", "-e", event, "-F", "500", "-o", data, program, case, 100)
    check(data, "spin work" + " recurse" * (frames - 2) + rf" \[cut:{TOO_DEEP}\]", least=1)


@needs_x86
def test_32_bit_program(build, data):
    binary = build("known_stacks.c", *OPTIMISED, "-static", compiler="i686-linux-gnu-gcc")
    try:
        run(binary, "plain", 0)
    except OSError:
        pytest.skip("the kernel runs no 32-bit programs")
    record(data, binary, "plain", 200)
    check(data, PLAIN + START)


def test_processes_that_exec_and_whose_binaries_vanish(program, data, tmp_path):
    """They move between CPUs, so that their maps and samples come through different rings."""
    cpus = sorted(os.sched_getaffinity(0))
    shutil.copy(program, tmp_path / "gone")
    script = "".join(f"taskset -c {cpus[at % len(cpus)]} ./gone plain 10; " for at in range(20)) + "rm gone"
    bough("record", "-g", "-o", data, "sh", "-c", script, cwd=tmp_path)
    check(data, PLAIN + START, least=1)


def test_a_binary_that_is_cut_short_does_not_end_the_recorder(program, data, tmp_path):
    script = f"for i in 1 2 3 4 5 6; do cp {program} cut; ./cut $i 5; : > cut; sleep 0.05; done; {program} plain 50"
    bough("record", "-g", "-o", data, "sh", "-c", script, cwd=tmp_path)
    assert sum(bool(re.fullmatch(PLAIN + START, spell(stack))) for stack in read(data)) > 20


@pytest.mark.parametrize("whole_system", [False, pytest.param(True, marks=needs_root)])
def test_running_process(program, data, whole_system):
    with started(program, "threads", 60000) as target:
        wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 4)
        with recorder("-g", *CLOCK, "-o", data, *(["-a"] if whole_system else ["-p", target.pid])) as process:
            wait_until(lambda: data.exists() and bough("script", "-i", data, "-G", "-F", "ip,sym", "--pid", target.pid,
                                                       status=None).stdout.count("spin") > 50)
            process.terminate()
            finish(process)
    check(data, PLAIN + r" thread_main \S+ \S+", "--pid", target.pid, least=1)


@needs_root
def test_kernel_frames_come_before_the_users(program, data):
    record(data, program, "kernel", 2000000)
    stacks = [stack for stack in read(data) if "kernel" in stack[0].image and "call_kernel" in names(stack)]
    assert len(stacks) > 10
    for stack in stacks:
        user = [frame for frame in stack if "kernel.kallsyms" not in frame.image]
        assert stack[-len(user):] == user and re.fullmatch(r"(\S+ )?call_kernel" + START, spell(user))


@needs_root
def test_tracepoints_keep_their_payloads(program, data):
    mount = "mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing"
    run("unshare", "--mount", "sh", "-c", mount + '; exec "$@"', "sh", BOUGH, "record", "-g", "-e",
        "raw_syscalls:sys_enter", "-o", data, program, "kernel", 500)
    stacks = [spell(stack) for stack in read(data) if "call_kernel" in names(stack)]
    assert sum(bool(re.search(" syscall call_kernel" + START + "$", " " + stack)) for stack in stacks) == 500
    numbers = re.findall(r"NR (\d+) ", perf("script", "-i", data, "-G", "-F", "trace").stdout)
    assert len(set(numbers[-501:-1])) == 1


def test_fields_on_both_sides_of_the_stack_survive(program, data):
    """Only one of the events has stacks."""
    bough("record", "-g", "-d", "-R", "-e", "cpu-clock/freq=1000/,page-faults/call-graph=no,period=1/u", "-o", data,
          program, "plain", 100)
    check(data, PLAIN + START, least=1)
    sources = re.findall(r"data_src: (\w+)", perf("report", "-D", "-i", data).stdout)
    assert len(set(sources)) == 1 and len(sources) == sum(kind == SAMPLE for kind, _ in records(data))


@needs_root
def test_unprivileged_user_with_no_memory_to_lock(program):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("needs kernel.perf_event_paranoid of 2 or less")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(BOUGH, Path(folder, "bough"))
        shutil.copy(program, folder)
        os.chown(folder, 65534, 65534)
        run("./bough", "record", "-g", *CLOCK, "./known_stacks", "large", 200, cwd=folder, env={"HOME": folder},
            user=65534, group=65534, extra_groups=[],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
        check(Path(folder, "perf.data"), PLAIN + " large" + START)


@pytest.mark.parametrize("flags", [(), ("-DUNKNOWN_MACHINE",)])
def test_falls_back_to_frame_pointers_with_one_notice(build, with_frame_pointers, data, flags):
    shim = build("no_stack_copies.c", "-shared", "-fPIC", *flags)
    errors = bough("record", "-g", *CLOCK, "-e", "page-faults", "-o", data, with_frame_pointers, "plain", 100,
                   env={"LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"}).stderr
    assert errors.count("so -g follows frame pointers") == 1 and "STACK_USER" not in attributes(data)
    assert sum("inner outer main" in spell(stack) for stack in read(data)) > 20
