"""The limits of docs/limits.md: what reaches one is read, and what goes past it is refused by name."""
import ctypes
import io
import random
import re
import struct
import subprocess
import tarfile

import pytest
import synthetic as s
from sources import compile_c, record_addresses, spread
from specimens import BASE, Specimens, compressed
from support import BOUGH, bough, capped_bough, run
from trace_snapshots import E, start, write_snapshot


@pytest.fixture(scope="module")
def specimens(build):
    return Specimens(build)


def words(path, fields, *options):
    return bough("script", "-i", path, "-F", fields, *options).stdout.split()


def refusal(path):
    message = bough("script", "-i", path, "-F", "period", status=1).stderr
    assert message.startswith(f"bough: {path}: ") and message.count("\n") == 1
    return message


def number_of_refused_record(data, message):
    """Of a recording in the pipe layout."""
    offset = int(re.search(r"at offset (\d+)", message)[1])
    behind = len(data.as_pipe()) - offset
    for number in reversed(range(len(data.records))):
        behind -= len(data.records[number])
        if behind == 0:
            return number


@pytest.mark.parametrize("pipe", [False, True])
def test_events(tmp_path, pipe):
    def write(count):
        data = s.Recording(s.BASIC | s.IDENTIFIER, events=[""] * count, attr_size=64, config=0)
        data.all_features = list  # a pipe's record could not hold their names
        data.sample(7, 0x1000, period=5, event=count - 1)
        return data.write(tmp_path / "perf.data", pipe)
    assert words(write(65_536), "period") == ["5"]
    assert "more than 65,536 events" in refusal(write(65_537))


@pytest.mark.parametrize("field", ["comm", "dso", "event"])
def test_names(tmp_path, field):
    def write(name):
        data = s.Recording(events=[name if field == "event" else "clock"])
        data.comm(7, name if field == "comm" else "thread")
        data.mmap(7, 0x1000, 0x1000, name if field == "dso" else "/file")
        data.sample(7, 0x1000)
        return data.write(tmp_path / "perf.data")
    longest = "/" + "n" * 4095
    assert longest in "".join(words(write(longest), "comm,event,ip,dso"))
    assert "a name of more than 4,096 bytes" in refusal(write(longest + "n"))


def test_a_stack_that_inlined_calls_deepen_past_the_limit_keeps_its_innermost_frames(specimens, tmp_path):
    def frames_of(ip, callers):
        data = s.Recording(s.BASIC | s.CALLCHAIN)
        data.mmap(7, BASE, 0x2000, specimens.program)
        data.sample(7, ip, chain=[s.USER_CONTEXT, ip] + [ip + 1] * callers)
        lines = bough("export", "--format", "folded", "-i", data.write(tmp_path / "perf.data")).stdout.splitlines()
        return [line.rsplit(" ", 1)[0].split(";")[1:] for line in lines]

    entry, size = specimens.code["first_user"]
    ip = next(ip for ip in range(entry, entry + size) if len(frames_of(ip, 0)[0]) == 3)
    assert frames_of(ip, 5459) == [["first_user", "middle", "inner"] * 5460]
    [deepest] = frames_of(ip, 8180)
    assert len(deepest) == 16_381 and deepest[-3:] == ["first_user", "middle", "inner"]


def test_frames_that_are_unwound(specimens, tmp_path):
    def unwound(depth):
        """At a function's first instruction, its return address is the top of the stack."""
        entry, size = specimens.code["first_user"][0], 8 * depth
        data = s.Recording(s.BASIC | s.CALLCHAIN | s.REGS_USER | s.STACK_USER, regs_user=0x180, stack_user=size)
        data.mmap(7, BASE, 0x2000, specimens.program)
        data.sample(7, entry, tail=data.words([2, 0x7000, entry, size, *[entry + 1] * (depth - 1), 0, size]))
        result = bough("script", "-i", data.write(tmp_path / "perf.data"), "-F", "ip,sym", "--no-inline")
        return result.stdout.count("first_user"), "too many frames" in result.stderr
    assert unwound(1024) == (1024, False)
    assert unwound(1025) == (1024, True)


def add_maps(data, count):
    """At falling addresses, as mmap() gives them. They need no times."""
    head, tail = data.pack("IHHii", 1, s.USER, 48, 7, 7), data.pack("QQ8s", 0x1000, 0, b"/file")
    data.records += [head + struct.pack("<Q", page << 13) + tail for page in range(count, 0, -1)]


def test_maps_of_one_process(tmp_path):
    data = s.Recording(flags=())
    add_maps(data, 2**20)
    for page in 1, 77_777, 2**20:
        data.sample(7, page << 13)
        data.sample(7, (page << 13) + 0x1000)
    data.mmap(7, 0, 0x1000, "/one-too-many")
    result = bough("script", "-i", data.write(tmp_path / "perf.data", pipe=True), "-F", "ip,dso", status=1)
    assert result.stdout.split()[1::2] == ["(/file)", "([unknown])"] * 3
    assert "a process has more than 1,048,576 maps" in result.stderr
    assert number_of_refused_record(data, result.stderr) == len(data.records) - 1


def test_the_children_of_a_fork_server_share_its_maps(tmp_path):
    data = s.Recording(flags=())
    add_maps(data, 4096)
    for child in range(100, 100_100):
        data.fork(7, child)
        data.sample(child, (child % 4096 + 1) << 13)
    report = capped_bough("report", "-i", data.write(tmp_path / "perf.data"), "-q", "-n", "-s", "dso").stdout
    assert report.split() == ["100.00%", "100000", "file"]


@pytest.mark.parametrize("seed", range(3))
def test_shared_maps_change_for_one_process_only(tmp_path, seed):
    chance, data, pages, expected = random.Random(seed), s.Recording(), {7: {}}, []
    for step in range(6000):
        pid, page, action = chance.choice(list(pages)[-6:]), chance.randrange(1, 200), chance.random()
        if action < 0.02:
            pages[100 + step] = dict(pages[pid])
            data.fork(pid, 100 + step)
        elif action < 0.1:
            count = chance.randrange(1, 12)
            pages[pid].update(dict.fromkeys(range(page, page + count), f"(/{step})"))
            data.mmap(pid, page << 12, count << 12, f"/{step}")
        else:
            expected.append(pages[pid].get(page, "([unknown])"))
            data.sample(pid, page << 12)
        if step % 500 == 0:
            data.finish_round()
    assert words(data.write(tmp_path / "perf.data"), "ip,dso")[1::2] == expected


def test_maps_that_forks_copy(tmp_path):
    maps = 8192
    data = s.Recording(flags=())
    add_maps(data, maps)
    for child in range(100, 3000):
        data.mmap(7, 1 << 13, 0x1000, "/file", offset=child << 12)
        data.fork(7, child)
    message = refusal(data.write(tmp_path / "perf.data", pipe=True))
    assert "forks have copied more than 16,777,216 maps" in message
    assert 2**24 <= (number_of_refused_record(data, message) - maps) // 2 * maps < 2**24 * 1.3


def test_deferred_chains_that_never_come(tmp_path):
    data = s.Recording(s.BASIC | s.CALLCHAIN, flags=(s.SAMPLE_ID_ALL, s.DEFER_CALLCHAIN))
    for cookie in range(1, 60_001):
        data.sample(7, 0x1000, chain=[s.KERNEL_CONTEXT, 0x1000, s.DEFERRED_CONTEXT, cookie], period=cookie)
        data.sample(8, 0x1000, period=60_000 + cookie)
        data.finish_round()
    periods = capped_bough("script", "-i", data.write(tmp_path / "perf.data"), "-F", "period").stdout.split()
    assert sorted(map(int, periods)) == list(range(1, 120_001))


def test_the_text_of_call_graphs(tmp_path):
    def report(depth, *options):
        """Each caller's row repeats the rest of the stack, at 23 bytes a line."""
        data = s.Recording(s.BASIC | s.CALLCHAIN)
        data.sample(7, 0x10000, chain=[s.USER_CONTEXT, *range(0x10000, 0x10000 + 16 * depth, 16)])
        result = run("bash", "-o", "pipefail", "-c", '"$@" | wc -c', "-", BOUGH, "report", "-i",
                     data.write(tmp_path / "perf.data"), *options, status=None)
        size = int(result.stdout)
        return result.returncode, (size > 0) + (size > 2**28), "take more than 256 MiB" in result.stderr
    nothing, within, beyond = range(3)
    assert report(4700) == (0, within, False)
    assert report(5000, "-f") == (0, beyond, False)
    assert report(5000) == (1, within, True)
    assert report(8000) == (1, nothing, True)
    assert report(8000, "--no-children") == report(8000, "--max-stack", 1000) == (0, within, False)
    assert report(8000, "-s", "dso") == (0, within, False)


def test_the_values_of_an_export_to_pprof(tmp_path):
    def exported(count, *options, status=0):
        data = s.Recording(s.BASIC | s.IDENTIFIER, events=[f"e{number}" for number in range(count)], attr_size=64)
        for event in range(count):
            data.sample(7, 0x1000, event=event)
        return capped_bough("export", "--format", "pprof", "-i", data.write(tmp_path / "perf.data"),
                            "-o", tmp_path / "out", *options, status=status).stderr
    exported(8192)
    assert "8193 events in each of 8193 stacks, and the limit is 67,108,864" in exported(8193, status=1)
    exported(8193, "--event", "e5")


def test_expansion_in_bytes(tmp_path):
    def write(blocks):
        """One record, whose trace is zstd's blocks of 128 KiB of zeros. Each takes 4 bytes."""
        data = s.Recording()
        data.sample(7, 0x1000, period=5)
        header = data.frame(71, data.words([blocks << 17, 0, 0, 0, 0]))
        stream = b"\x28\xb5\x2f\xfd\x00\x38" + (len(header) << 3).to_bytes(3, "little") + header
        data.record(81, stream + b"\x02\x00\x10\x00" * blocks)
        return data.write(tmp_path / "perf.data")
    assert words(write(512), "period") == ["5"]
    assert "more than 16 KiB or 16 records; -f" in refusal(write(1100))


def test_expansion_in_records(tmp_path):
    def write(count):
        data = s.Recording(s.PERIOD, flags=())
        data.sample(7, 0)
        data.records *= count
        return compressed(data).write(tmp_path / "perf.data")

    def counted(path, *options):
        return int(bough("report", "-i", path, "-q", "-n", "-s", "comm", *options).stdout.split()[1])
    assert counted(write(2**20)) == 2**20
    assert "more than 16 KiB or 16 records; -f" in refusal(write(1_200_000))
    assert counted(tmp_path / "perf.data", "-f") == 1_200_000


def test_the_size_of_a_record(tmp_path):
    def write(size):
        data = s.Recording()
        data.sample(7, 0x1000, period=5)
        data.record(71, data.words([size - 48, 0, 0, 0, 0]))
        path = data.write(tmp_path / "perf.data", pipe=True)
        subprocess.run(["truncate", "-s", f"+{size - 48}", path], check=True)
        return path
    assert words(write(2**30), "period") == ["5"]
    assert "larger than 1 GiB" in refusal(write(2**30 + 8))


def test_a_name_that_doubles_with_each_reference_stays_mangled(tmp_path):
    def mangled(doublings):
        references = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:doublings]
        return "_Z1fI1AIiiE" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in references) + "Evv"

    names = [mangled(12), mangled(14), mangled(35)]
    (tmp_path / "names.s").write_text("".join(f".type {name},%function\n{name}: .long 0\n.size {name},4\n"
                                              for name in names))
    run("x86_64-linux-gnu-gcc", "-nostdlib", "-static", "-Wl,-e0x401000", "names.s", "-o", "names", cwd=tmp_path)
    data = s.Recording()
    data.mmap(7, 0x400000, 0x2000, tmp_path / "names")
    for offset in 0, 4, 8:
        data.sample(7, 0x401000 + offset)
    lines = bough("script", "-i", data.write(tmp_path / "perf.data"), "-F", "ip,sym").stdout.splitlines()
    plain = run("c++filt", "-p", names[0], names[1]).stdout.splitlines()
    assert len(plain[0]) < 2**18 < len(plain[1])
    assert [line.split(None, 1)[1] for line in lines] == [plain[0], *names[1:]]


def test_a_long_history_of_one_thread_with_no_rounds(tmp_path):
    data = s.Recording()
    for number in range(2000):
        data.comm(7, f"name{number}")
        data.sample(7, 0x1000)
    assert words(data.write(tmp_path / "perf.data"), "comm") == [f"name{number}" for number in range(2000)]


def test_a_sample_at_the_last_possible_time_is_kept(tmp_path):
    data = s.Recording()
    data.sample(7, 0x1000, period=5, time=2**64 - 1)
    assert words(data.write(tmp_path / "perf.data"), "period") == ["5"]


def test_the_sources_of_a_snapshot(tmp_path):
    def imported(count, status):
        for number in range(1, count):
            (snapshot / f"{number}.ini").write_text(unit.replace("name=unit", f"name=unit{number}"))
        devices = "".join(f"more{number}={number}.ini\n" for number in range(1, count))
        buffers = "".join(f"unit{number}=etb\n" for number in range(1, count))
        (snapshot / "snapshot.ini").write_text(listing.replace("[device_list]\n", f"[device_list]\n{devices}"))
        (snapshot / "trace.ini").write_text(trace.replace("unit=etb\n", f"unit=etb\n{buffers}"))
        return bough("import", snapshot, "-o", tmp_path / "perf.data", status=status).stderr

    snapshot = write_snapshot(tmp_path / "snapshot", start() + E)
    unit, listing, trace = ((snapshot / f"{name}.ini").read_text() for name in ("unit", "snapshot", "trace"))
    assert "from 111 sources" in imported(111, 0)
    assert "the limit is 111" in imported(112, 1)


def test_the_manifest_of_an_archive(tmp_path):
    def with_manifest_of(size):
        """Blank lines fill it. The last line is the checksum of the others."""
        lines = members["MANIFEST"][:-17].ljust(size - 17, b"\n")
        xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        xxh3.restype = ctypes.c_uint64
        manifest = lines + b"%016x\n" % xxh3(lines, ctypes.c_size_t(len(lines)))
        with tarfile.open(tmp_path / "long.tar", "w") as archive:
            for name, contents in {**members, "MANIFEST": manifest}.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(contents)
                archive.addfile(entry, io.BytesIO(contents))
        return tmp_path / "long.tar"

    data = s.Recording()
    data.sample(7, 0x1000, period=5)
    bough("archive", data.write(tmp_path / "perf.data"))
    with tarfile.open(tmp_path / "perf.data.tar") as packed:
        members = {entry.name: packed.extractfile(entry).read() for entry in packed}
    assert words(with_manifest_of(2**26), "period") == ["5"]
    assert "MANIFEST is damaged" in bough("script", "-i", with_manifest_of(2**26 + 20), status=1).stderr


def padded_zstd(contents, zeros):
    """One frame: `contents` as they are, and then blocks of 128 KiB of zeros."""
    assert len(contents) <= 2**17
    return (b"\x28\xb5\x2f\xfd\x00\x38" + (len(contents) << 3).to_bytes(3, "little") + contents +
            b"\x02\x00\x10\x00" * (zeros >> 17) + b"\x01\x00\x00")


@pytest.mark.parametrize("mebibytes, is_used", [(511, True), (512, False)])
def test_the_expansion_of_minidebuginfo(tmp_path, mebibytes, is_used):
    program = compile_c(tmp_path / "program", "-g0")
    data = record_addresses(program, spread(program, 50), tmp_path / "perf.data")
    (tmp_path / "packed").write_bytes(padded_zstd(program.read_bytes(), mebibytes << 20))
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={tmp_path}/packed", program)
    assert ("main" in bough("script", "-i", data, "-F", "ip,sym").stdout) == is_used


@pytest.mark.parametrize("mebibytes, is_used", [(256, True), (280, False)])
def test_the_expansion_of_a_debug_section(tmp_path, mebibytes, is_used):
    program = compile_c(tmp_path / "program")
    data = record_addresses(program, spread(program, 50), tmp_path / "perf.data")
    run("objcopy", f"--dump-section=.debug_line={tmp_path}/plain", program)
    plain = (tmp_path / "plain").read_bytes()
    packed = struct.pack("<IIQQ", 2, 0, len(plain) + (mebibytes << 20), 1) + padded_zstd(plain, mebibytes << 20)
    number = int(re.search(r"(\d+)\] \.debug_line ", run("readelf", "-SW", program).stdout)[1])
    contents = bytearray(program.read_bytes())
    header = struct.unpack_from("<Q", contents, 40)[0] + 64 * number
    struct.pack_into("<4Q", contents, header + 8, 0x800, 0, len(contents), len(packed))  # SHF_COMPRESSED
    program.write_bytes(contents + packed)
    result = bough("script", "-i", data, "-F", "ip,srcline")
    assert ("inlined.c:" in result.stdout, ".debug_line" in result.stderr) == (is_used, not is_used)
