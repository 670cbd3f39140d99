"""`script` gives perf's text, byte for byte."""
import difflib
import lzma
import re

import pytest
import synthetic as s
from support import bough, perf


@pytest.fixture(scope="module")
def record(build, tmp_path_factory):
    """Records a static program, so that no sample falls in a PLT stub, where perf is wrong."""
    program = build("family.c", "-O0", "-pthread", "-static")
    made = {}

    def recording(*flags):
        if flags not in made:
            made[flags] = tmp_path_factory.mktemp("script") / "perf.data"
            perf("record", "--no-bpf-event", *flags, "-o", made[flags], program)
        return made[flags]
    return recording


FLAT = ("-e", "cpu-clock:u", "--sample-cpu")
STACKS = ("-e", "cpu-clock:u", "-g")
FAULTS = ("-e", "page-faults:u", "-e", "task-clock:u", "-d", "--switch-events")
VALUES = ("-e", "page-faults:u", "-d", "-W", "--data-page-size", "--code-page-size", "-I", "--user-regs=ax,sp,r15",
          "-k", "mono")


@pytest.mark.parametrize("flags, options", [
    (FLAT, []),
    (FLAT, ["--ns"]),
    (FLAT, ["-F", "+pid,+misc,-dso"]),
    (FLAT, ["-F", "pid,ip"]),
    (FLAT, ["-F", "sw:comm,cpu,event"]),
    (FLAT, ["--show-mmap-events", "-F", "comm,pid"]),
    (FLAT, ["--show-task-events", "--show-mmap-events"]),
    (FLAT, ["--comms", "an assistant"]),
    (FLAT, ["--symbols", "count,main"]),
    (FLAT, ["--dsos", "family"]),
    (FLAT, ["--time", "50%/2"]),
    (FLAT, ["--time", "0%-30%,60%-70%"]),
    (STACKS, []),
    (STACKS, ["-G"]),
    (STACKS, ["--max-stack", "2"]),
    (STACKS, ["-F", "comm,pid,tid,time,event,ip,sym,dso,trace"]),
    (STACKS, ["-F", "comm,ip"]),
    (STACKS, ["--show-task-events"]),
    (FAULTS, ["-F", "event,addr,ip"]),
    (FAULTS, ["-F", "comm,tid,time,event", "--show-switch-events"]),
    (FAULTS, ["-F", "tid,misc", "--show-switch-events", "--show-task-events", "--show-mmap-events"]),
    (VALUES, ["-F", "addr,weight,ip,data_page_size,code_page_size"]),
    (VALUES, ["-F", "ip,iregs,uregs"]),
    (VALUES, ["-F", "tid,tod,time"]),
    (VALUES, ["-F", "tod", "--ns"]),
], ids=" ".join)
def test_same_text_as_perf(record, flags, options):
    options = [*options, "--symbols", "count"] if flags is STACKS else options  # elsewhere the chains hold junk
    expected = perf("script", "-i", record(*flags), *options).stdout
    assert expected
    assert bough("script", "-i", record(*flags), *options).stdout == expected


def test_filters_by_id_cpu_and_seconds(record):
    path = record(*FLAT)
    ids, cpu, time = perf("script", "-i", path, "-F", "pid,tid,cpu,time").stdout.splitlines()[2].split()
    pid, tid = ids.split("/")
    for option in ["--pid", pid], ["--tid", tid], ["--cpu", str(int(cpu[1:-1]))], ["--time", f"{time[:-1]},"]:
        assert bough("script", "-i", path, *option).stdout == perf("script", "-i", path, *option).stdout


def test_a_field_that_was_not_sampled_fails_as_perf2bolt_expects(record):
    result = bough("script", "-i", record(*FLAT), "-F", "pid,event,addr,ip", status=255)
    assert re.search("Samples for '.*' event do not have ADDR attribute set. Cannot print 'addr' field.", result.stderr)


def test_fields_that_leave_nothing_to_print_are_refused(record):
    assert "no field" in bough("script", "-i", record(*FLAT), "-F", "trace", status=255).stderr


def test_the_time_of_day_needs_a_clock(record):
    assert "-k" in bough("script", "-i", record(*FLAT), "-F", "+tod", status=255).stderr


@pytest.mark.parametrize("version, latencies", [("6.1.0", ["225", "7"]), ("7.3.0", ["225", "7", "3"])])
def test_a_raw_event_shows_its_memory_access_unasked(tmp_path, version, latencies):
    sources = {  # as perf 7.3 words them
        0x11868100242: "|OP LOAD|LVL LFB/MAB hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A",
        0x1e05080021: "|OP N/A|LVL N/A|SNP N/A|TLB N/A|LCK N/A|BLK  N/A",
        0x629800842: "|OP LOAD|LVL L3 hit|SNP HitM|TLB L1 hit|LCK N/A|BLK  N/A",
        0x16ba32000084: "|OP STORE|LVL Remote node, same socket RAM miss|SNP Peer|TLB L1 miss|LCK Yes|BLK  Data Addr",
        0x4042: "|OP LOAD|LVL Remote RAM (2 hops) hit|SNP N/A|TLB N/A|LCK No|BLK  N/A",
    }
    data = s.Recording(s.BASIC | 1 << 15 | 1 << 24, type=4, version=version)
    for source in sources:
        data.sample(1, 0x1100, tail=data.words([225 | 7 << 32 | 3 << 48, source]))
    lines = bough("script", "-i", data.write(tmp_path / "perf.data")).stdout.splitlines()
    for line, (source, words) in zip(lines, sources.items(), strict=True):
        assert f"{source:16x} {words}{''.join(value.rjust(16) for value in latencies)} {0x1100:16x} " in line


@pytest.mark.parametrize("architecture, mask", [
    ("aarch64", 2**33 - 1 | 1 << 46), ("armv7l", 2**16 - 1), ("ppc64le", 2**59 - 1), ("s390x", 2**34 - 1)])
def test_registers_have_the_names_of_the_recorded_machine(tmp_path, architecture, mask):
    data = s.Recording(s.BASIC | s.REGS_USER, architecture=architecture, regs_user=mask)
    data.sample(1, 0x1100, tail=data.words([2, *range(mask.bit_count())]))
    options = ("script", "-i", data.write(tmp_path / "perf.data"), "-F", "uregs")
    assert bough(*options).stdout == perf(*options).stdout


def test_an_unknown_field_is_refused_by_name(record):
    assert "'colour'" in bough("script", "-i", record(*FLAT), "-F", "+colour", status=129).stderr


def test_a_name_can_neither_break_a_line_nor_drive_the_terminal(tmp_path):
    data = s.Recording()
    data.comm(1, "a\nb\x1b[2J\u009b\u00e9")
    data.mmap(1, 0x1000, 0x1000, "/c\td\n")
    data.sample(1, 0x1100)
    text = bough("script", "-i", data.write(tmp_path / "perf.data"), "-F", "comm,ip,dso").stdout
    assert text.split() == ["a?b?[2J??\u00e9", "1100", "(/c?d?)"]


# The named user frames of the workload's stacks in which perf loses or repeats a caller.
TRUE_CHAINS = (r"((((__kernel_)?clock_gettime ){0,2}now_ms (clock_phase )?)|raise signal_phase |qsort_r sort_phase )"
               r"main __libc_start_main( _start)?")


@pytest.mark.parametrize("name", ["flat", "pipe", "trace"])
@pytest.mark.parametrize("architecture", ["armhf", "arm64", "ppc64el", "s390x"])
def test_same_text_as_the_perf_of_another_architecture(recordings, tmp_path, architecture, name):
    folder = recordings / "foreign" / architecture
    (tmp_path / "kallsyms").write_bytes(lzma.decompress((folder / "kallsyms.xz").read_bytes()))
    text = bough("script", "-i", folder / f"{name}.data", "--symfs", folder / "symfs", "--kallsyms",
                 tmp_path / "kallsyms", "--no-inline").stdout
    expected = (folder / f"{name}.script.txt").read_text()
    for ours, theirs in zip(text.split("\n\n"), expected.split("\n\n"), strict=True):
        if (architecture, name) == ("armhf", "pipe"):  # perf cannot name the stubs of this libc
            ours = re.sub(r"memcpy@plt\+0x\w+", "[unknown]", ours)
        if ours != theirs:  # only where perf mistakes the link register, and then ours is the true chain
            assert architecture in ("arm64", "ppc64el")
            changes = [line for line in difflib.ndiff(theirs.split("\n"), ours.split("\n")) if line[0] in "+-"]
            assert [line[0] for line in changes] in (["+"], ["-"], ["-", "+"], ["+", "-"]), ours
            assert re.fullmatch(TRUE_CHAINS, " ".join(re.findall(r"(\S+)\+0x\w+ \((?!\[kernel)", ours))), ours


@pytest.mark.parametrize("option", ["--reltime", "--deltatime"])
@pytest.mark.parametrize("more", [[], ["--ns", "--tid", "8"], ["--show-task-events"]])
def test_relative_times(tmp_path, option, more):
    data = s.Recording()
    data.comm(7, "first")
    for number in range(9000):
        data.sample(7, 0x1000, tid=7 + number % 2, time=2 * 10**9 + 37 * number**2)
    arguments = ["script", "-i", data.write(tmp_path / "perf.data"), "-F", "tid,time", option, *more]
    assert bough(*arguments).stdout.splitlines() == perf(*arguments).stdout.splitlines()


@pytest.mark.parametrize("version, shown", [
    ("5.10.223", "7100"), ("5.15.0", "7100"), ("5.16.0", "100"), ("6.3.10", "100"), ("6.4.0", "7100"), ("7.3", "7100")])
def test_stacks_show_offsets_only_where_that_perf_did(tmp_path, version, shown):
    data = s.Recording(s.BASIC | s.CALLCHAIN, version=version)
    data.mmap(1, 0x7000, 0x1000, "/missing")
    data.sample(1, 0x7100, chain=[s.USER_CONTEXT, 0x7100])
    assert bough("script", "-i", data.write(tmp_path / "perf.data"), "-F", "ip").stdout.split() == [shown]
