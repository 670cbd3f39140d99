"""bough archive: what it packs, that it is read with nothing else, and what happens to a bad one."""
import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile

import pytest
from rebuilds import record_costs
from sources import compile_c, expected_chains, record_addresses, shown_chains, spread
from support import BOUGH, PROGRAMS, bough, perf, run
from synthetic import KERNEL, Recording
from test_jitdump import IN_TIME, REUSE, Run, names_in, reused


@pytest.fixture
def machine(tmp_path):
    """A folder for the files of the machine that records. leave() removes it."""
    (tmp_path / "machine").mkdir()
    return tmp_path / "machine"


def leave(machine, data, *options):
    archive = machine.parent / "profile.tar"
    bough("archive", "-i", data, "-o", archive, *options)
    shutil.rmtree(machine)
    return archive


@pytest.fixture
def small(machine):
    run("gcc", "-g", shutil.copy(PROGRAMS / "two_costs.c", machine), "-o", machine / "two_costs")
    data = record_costs(machine / "perf.data", machine / "two_costs", {"parse": 3, "render": 1}, stacks=True)
    bough("archive", data)
    return machine / "perf.data.tar"


def opened_paths(*arguments):
    """Every path that bough passes to the kernel, less those that the C library and its loader ask about."""
    log = run("strace", "-f", "-qq", "-e", "trace=%file", BOUGH, *arguments, status=None,
              env={"ASAN_OPTIONS": "detect_leaks=0", "LD_DEBUG": "files"}).stderr
    libraries = set(re.findall(r"file=(\S+) .* generating link map", log)) - {"libc.so.6"}
    paths = re.findall(r'^(?:\[pid +\d+\] )?(?!execve)\w+\((?:\w+, )?"([^"]+)"', log, re.M)
    own = re.compile(r"/ld\.so\.|/proc/(self|\d+/task)/|^/sys/(devices/system/cpu|kernel/mm)|^/proc/sys/vm")
    assert str(arguments[-1]) in paths
    return {path for path in paths if not own.search(path) and path.rpartition("/")[2] not in libraries}


def test_a_private_tar_with_a_version(small):
    assert small.stat().st_mode & 0o777 == 0o600
    assert [name.rsplit("/")[-1] for name in run("tar", "tf", small).stdout.split()] == [
        "perf.data", "binary", "MANIFEST"]
    assert run("tar", "xOf", small, "MANIFEST").stdout.startswith("bough-archive 1\n")
    assert tarfile.open(small).extractfile("perf.data").read() == small.with_suffix("").read_bytes()


def test_every_command_reads_it(small, machine, tmp_path):
    commands = ["report --stdio", "report --stats", "script", "evlist", "buildid-list", "export --format folded",
                "annotate --stdio --no-source -s parse", "report --stdio -s srcline"]
    expected = [bough(*command.split(), "-i", machine / "perf.data").stdout for command in commands]
    archive = shutil.move(small, tmp_path)
    shutil.rmtree(machine)
    assert [bough(*command.split(), "-i", archive).stdout for command in commands] == expected
    assert "75.00%     +0.00%~ two_costs      [.] parse" in bough("diff", archive, archive).stdout
    assert "costs;main;parse 6\n" in bough("export", "--format", "folded", "-i", archive, "-i", archive).stdout
    bough("archive", "-i", archive, "-o", tmp_path / "again.tar")
    assert bough("script", "-i", tmp_path / "again.tar").stdout == expected[2]


@pytest.mark.parametrize("form", ["debuglink", "dwz", "dwo", "dwp"])
def test_debug_information(machine, tmp_path, form):
    reference = compile_c(tmp_path / "reference", "-gdwarf-4")
    program = compile_c(machine / "program", "-gdwarf-4", *(["-gsplit-dwarf"] if form in ("dwo", "dwp") else []))
    if form == "dwz":
        run("dwz", "-m", machine / "shared.debug", program, shutil.copy(program, machine / "twin"))
    if form == "dwp":
        run("dwp", *machine.glob("*.dwo"), "-o", f"{program}.dwp")
    if form in ("debuglink", "dwz"):
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, machine / "program.debug")
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={machine}/program.debug", program)
    addresses = spread(reference, 200)
    archive = tmp_path / "profile.tar"
    bough("archive", "-i", record_addresses(program, addresses, machine / "perf.data"), "-o", archive)
    assert not [path for path in opened_paths("script", "-F", "ip,sym,srcline", "-i", archive) if "machine" in path]
    shutil.rmtree(machine)
    chains, messages = shown_chains(archive)
    assert chains == expected_chains(reference, addresses) and "lacks" not in messages
    assert any(frame.inlined for chain in chains for frame in chain)


def test_kernel_modules_and_jit_maps(machine):
    (machine / "kallsyms").write_text("ffffffff81000000 T _text\nffffffff81000100 T schedule\n"
                                      "ffffffff81000200 T _etext\nffffffffc0000000 t send\t[net]\n"
                                      "ffffffffc0000100 t receive\t[net]\nffffffffc0010000 t other\t[disk]\n")
    (machine / "tmp").mkdir()
    (machine / "tmp/perf-7.map").write_bytes(b"7000 100 first one\r\n7100 100 second")
    data = Recording()
    data.mmap(-1, 0xffffffff92000000, 0x1000, "[kernel.kallsyms]_text", offset=0xffffffff92000000, mode=KERNEL)
    data.mmap(-1, 0xffffffffc0000000, 0x1000, "/lib/modules/net.ko", mode=KERNEL)
    data.mmap(7, 0x7000, 0x1000, "//anon")
    for address in 0xffffffff92000110, 0xffffffffc0000010, 0xffffffffc0000110:
        data.sample(7, address, mode=KERNEL)
    for address in 0x7010, 0x7110:
        data.sample(7, address)
    archive = leave(machine, data.write(machine / "perf.data"), "--kallsyms", machine / "kallsyms", "--symfs", machine)
    assert names_in(bough("script", "-F", "ip,sym", "-i", archive).stdout) == [
        "schedule", "send", "receive", "first one", "second"]


def test_jitdump(machine):
    archive = leave(machine, Run(reused().write(machine)).at(*REUSE).write(machine / "perf.data"))
    assert names_in(bough("script", "-F", "ip,sym,symoff", "-i", archive).stdout) == IN_TIME


@pytest.mark.parametrize("options", ["--call-graph dwarf", "-g --threads", "-g -z"])
def test_a_real_recording_needs_nothing_of_the_machine(machine, tmp_path, options):
    (machine / "clock.c").write_text("#include <time.h>\nint main(void) { struct timespec now; while (clock() < 150000)"
                                     " for (int at = 0; at < 20; at++) clock_gettime(CLOCK_MONOTONIC, &now); }")
    run("gcc", "-g", machine / "clock.c", "-o", machine / "clock")
    home = {"HOME": str(machine)}
    perf("record", "-e", "cpu-clock", "-F999", *options.split(), "-o", machine / "data", machine / "clock", env=home)
    expected = bough("script", "-i", machine / "data", env=home).stdout
    assert "clock_gettime" in expected and "[vdso]" in expected
    archive = tmp_path / "profile.tar"
    bough("archive", "-i", machine / "data", "-o", archive, env=home)
    shutil.rmtree(machine)
    assert bough("script", "-i", archive).stdout == expected
    assert opened_paths("script", "-i", archive) <= opened_paths("evlist", "-i", archive)


def test_paths_in_it_do_not_reach_this_machine(small, machine, tmp_path):
    assert "sink += 2" in bough("annotate", "--stdio", "-s", "parse", "-i", machine / "perf.data").stdout
    listing = bough("annotate", "--stdio", "-s", "parse", "-i", small).stdout
    assert "sink += 2" not in listing and "two_costs.c is not in the archive" in listing

    (machine / "two_costs").rename(tmp_path / "away")
    assert "two_costs" in bough("archive", machine / "perf.data").stderr
    (tmp_path / "away").rename(machine / "two_costs")
    result = bough("script", "-i", small, "--symfs", "/")
    assert "parse" not in result.stdout and "the archive lacks it" in result.stderr


@pytest.mark.parametrize("name, kind, cause", [
    ("../escaped", tarfile.REGTYPE, "leads outside"), ("files/../../escaped", tarfile.REGTYPE, "leads outside"),
    ("ABSOLUTE", tarfile.REGTYPE, "leads outside"), ("kernel/kallsyms", tarfile.SYMTYPE, "is a link"),
    ("kernel/kallsyms", tarfile.LNKTYPE, "is a link"), ("perf.data", tarfile.FIFOTYPE, "special file")])
def test_members_that_lead_outside_are_refused(small, machine, tmp_path, name, kind, cause):
    member = tarfile.TarInfo(name.replace("ABSOLUTE", str(tmp_path / "escaped")))
    member.type, member.linkname = kind, str(machine / "two_costs") if cause == "is a link" else ""
    with tarfile.open(small, "a") as archive:
        archive.addfile(member, io.BytesIO())
    assert cause in bough("script", "-i", small, status=1, cwd=machine).stderr
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, bz2.compress])
def test_a_compressed_archive_is_named_as_such(tmp_path, compress):
    (tmp_path / "sent").write_bytes(compress(bytes(range(256))))
    assert "decompress it first" in bough("script", "-i", tmp_path / "sent", status=1).stderr


def test_damage_is_an_error(small, tmp_path):
    whole = small.read_bytes()
    members = tarfile.open(small).getmembers()
    places = [member.offset + 130 for member in members] + [
        member.offset_data + member.size * part // 8 for member in members for part in range(8)]
    damaged = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:] for at in places]
    for contents in damaged + [whole[:at] for at in places[1:]] + [whole[:member.offset] for member in members[1:]]:
        (tmp_path / "bad.tar").write_bytes(contents)
        result = bough("script", "-i", tmp_path / "bad.tar", status=1)
        assert "cannot use the archive" in result.stderr and not result.stdout
    (tmp_path / "bad.tar").write_bytes(whole.replace(b"bough-archive 1", b"bough-archive 2"))
    assert "version 2" in bough("script", "-i", tmp_path / "bad.tar", status=1).stderr


def test_nothing_is_lost_when_packing_fails(small, machine):
    data = machine / "perf.data"
    before = data.read_bytes()
    assert "is an input" in bough("archive", "-o", data, data, status=1).stderr
    assert "No space left" in bough("archive", "-o", "/dev/full", data, status=1).stderr
    assert data.read_bytes() == before
