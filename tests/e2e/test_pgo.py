"""Profiles for BOLT, Clang and GCC, checked by those tools and against their own converters."""
import os
import re
import shutil
import stat
from collections import Counter
from pathlib import Path

import pytest
from support import BOUGH, PROGRAMS, ROOT, bough, run
from synthetic import BASIC, BRANCH_STACK, Recording

LLVM = Path("/usr/lib/llvm-19/bin")
SOURCE = PROGRAMS / "optimisable.c"
FOR_PROFILING = ("-O2", "-g", "-fdebug-info-for-profiling")
FORMATS = ["bolt", "llvm", "gcov"]
ROUNDS = 400_000


def record(binary, *flags):
    """The emulator's samples are the same in every run."""
    path = binary.parent / "perf.data"
    bough("record", "--branch-source", "emulator", "-c", 1009, *(flags or ["-b"]), "-o", path, binary, ROUNDS)
    return path


def export(recording, kind, binary, *flags, **options):
    return bough("export", "-i", recording, "--format", kind, "--binary", binary, *flags, **options)


def profgen(recording, binary, output, **options):
    run(LLVM / "llvm-profgen", "--perfdata", recording, "--binary", binary, "--format=text", "-o", output, **options)
    return output.read_text()


def fdata(binary, profile, output, *flags, **options):
    log = run(LLVM / "perf2bolt", binary, "-p", profile, "-o", output, *flags, **options).stdout
    assert "mismatching disassembled function contents: 0 " in log
    return Counter({line.rsplit(" ", 2)[0]: int(line.split()[-1]) for line in output.read_text().splitlines()})


def taken_branches(binary):
    path = binary.parent / "taken.data"
    bough("record", "--branch-source", "emulator", "-e", "taken-branches", "-c", 100, "-o", path, binary, ROUNDS)
    return 100 * len(bough("script", "-F", "tid", "-i", path).stdout.splitlines())


def line_offset(function, text):
    lines = SOURCE.read_text().splitlines()
    start = next(at for at, line in enumerate(lines) if f" {function}(" in line)
    return next(at for at, line in enumerate(lines[start:]) if text in line)


def calls_of_step(profile):
    """The targets of the indirect call."""
    line = re.search(rf"^step:.*?^ {line_offset('step', 'handlers')}[.\d]*: \d+ (\w+:[^\n]*)", profile, re.M | re.S)
    return {name: int(count) for name, count in (target.split(":") for target in line[1].split())}


@pytest.fixture(scope="module")
def program(build):
    return build("optimisable.c", "-O2", "-g", "-Wl,-q")


@pytest.fixture(scope="module")
def recording(program):
    return record(program)


@pytest.fixture
def as_perf(tmp_path):
    (tmp_path / "perf").symlink_to(BOUGH)
    return {"PATH": str(tmp_path)}


def test_guide(tmp_path):
    commands = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "optimising.md").read_text(), re.S))
    shutil.copy(SOURCE, tmp_path / "program.c")
    result = run("sh", "-e", "-c", commands, cwd=tmp_path, env={"PATH": f"{Path(BOUGH).parent}:{os.environ['PATH']}"})
    answers = re.findall(r"^\d+$", result.stdout, re.M)
    assert len(answers) == commands.count("./program") and len(set(answers)) == 1
    assert re.search(r"[1-9]\d* : taken branches \(-\d", result.stdout)
    assert re.search(r"remark: Applied [1-9]\d* samples from profile", result.stderr)
    assert re.search(r"Indirect call -> direct call .* often", result.stderr)
    assert "step" in (tmp_path / "converted.fdata").read_text()
    assert "step" in run(LLVM / "llvm-profdata", "show", "--sample", tmp_path / "converted.prof").stdout


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-no-pie", "-fuse-ld=lld"]], ids=" ".join)
def test_bolt_has_the_counts_of_perf2bolt(build, flags, as_perf, tmp_path):
    binary = build("optimisable.c", "-O2", "-Wl,-q", *flags)
    path = record(binary)
    export(path, "bolt", binary, "-o", tmp_path / "branches")
    theirs = fdata(binary, path, tmp_path / "theirs")
    assert len(theirs) >= 10
    assert fdata(binary, tmp_path / "branches", tmp_path / "ours", "-pa") == theirs
    assert fdata(binary, path, tmp_path / "linked", env=as_perf) == theirs


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_bolt_straightens_the_hot_path(build, linker, tmp_path):
    """By itself, perf2bolt 19 finds no branches in a PIE from lld."""
    program = build("optimisable.c", "-O2", "-Wl,-q", f"-fuse-ld={linker}")
    export(record(program), "bolt", program, "-o", tmp_path / "branches")
    fdata(program, tmp_path / "branches", tmp_path / "fdata", "-pa")
    optimised = tmp_path / "optimised"
    run(LLVM / "llvm-bolt", program, "-data", tmp_path / "fdata", "-reorder-blocks=ext-tsp", "-o", optimised)
    assert run(optimised, ROUNDS).stdout == run(program, ROUNDS).stdout
    assert taken_branches(optimised) < taken_branches(program) - 0.8 * ROUNDS


@pytest.mark.parametrize("source, compiler, flags", [
    ("optimisable.c", "clang-19", []),
    ("optimisable.c", "clang-19", ["-no-pie", "-gdwarf-4", "-funique-internal-linkage-names"]),
    ("optimisable.c", "clang-19", ["-fuse-ld=lld", "-gline-tables-only"]),
    ("optimisable.cpp", "clang++-19", []),
])
def test_llvm_is_what_profgen_writes(build, source, compiler, flags, as_perf, tmp_path):
    binary = build(source, *FOR_PROFILING, *flags, compiler=compiler)
    path = record(binary)
    ours = export(path, "llvm", binary).stdout
    assert re.search(r"^ +\d+\.\d+: [1-9]", ours, re.M) and re.search(r"^   \d+: [1-9]", ours, re.M)
    assert ours == profgen(path, binary, tmp_path / "theirs") == profgen(path, binary, tmp_path / "linked", env=as_perf)


@pytest.mark.parametrize("compiler", [
    "gcc", "aarch64-linux-gnu-gcc", "arm-linux-gnueabihf-gcc", "sparc64-linux-gnu-gcc"])
def test_counts_are_those_of_the_source(build, compiler):
    binary = build("optimisable.c", "-O2", "-g", "-static", compiler=compiler)
    profile = export(record(binary, "-b", "--branch-depth", 256), "llvm", binary).stdout
    entries = {name: int(count) for name, count in re.findall(r"^(\w+):\d+:(\d+)$", profile, re.M)}
    shares = {name: entries[name] / entries["step"] for name in ("often", "seldom", "rare")}
    assert shares == pytest.approx({"often": 3 / 4, "seldom": 1 / 4, "rare": 1 / 16}, rel=0.05)
    assert calls_of_step(profile) == {"often": entries["often"], "seldom": entries["seldom"]}
    assert re.search(rf"^ {line_offset('step', 'printf')}: 0$", profile, re.M)
    assert re.search(rf"^ {line_offset('step', 'outer')}: outer:\d+\n(  \d.*\n)*?"
                     rf"  {line_offset('outer', 'inner')}: inner:\d+\n(   \d.*\n)*?"
                     rf"   {line_offset('inner', 'rare')}: \d+ rare:{entries['rare']}$", profile, re.M)


@pytest.mark.parametrize("flags", [[], ["-mllvm", "-enable-fs-discriminator"]], ids=["plain", "flow-sensitive"])
def test_clang_weights_branches_by_the_profile(build, flags, tmp_path):
    binary = build("optimisable.c", *FOR_PROFILING, *flags, compiler="clang-19")
    export(record(binary), "llvm", binary, "-o", tmp_path / "profile")
    flags = [*FOR_PROFILING, *flags, f"-fprofile-sample-use={tmp_path / 'profile'}"]
    code = run("clang-19", *flags, "-S", "-emit-llvm", SOURCE, "-o", "-").stdout
    weights = [(int(a), int(b)) for a, b in re.findall(r'"branch_weights", i32 (\d+), i32 (\d+)}', code)]
    assert any(min(pair) / sum(pair) == pytest.approx(1 / 16, rel=0.1) for pair in weights)
    assert re.search(r"icmp eq ptr %\w+, @often", code)
    optimised = build("optimisable.c", *flags, compiler="clang-19")
    assert run(optimised, ROUNDS).stdout == run(binary, ROUNDS).stdout


@pytest.mark.parametrize("compiler", ["gcc", "powerpc64-linux-gnu-gcc"])
def test_gcc_reads_the_counts(build, compiler, tmp_path):
    binary = build("optimisable.c", "-O2", "-g", "-static", compiler=compiler)
    path = record(binary)
    export(path, "gcov", binary, "-o", tmp_path / "profile")
    result = run(compiler, "-O2", "-g", f"-fauto-profile={tmp_path / 'profile'}", "-fopt-info-optimized",
                 f"-fdump-ipa-afdo-blocks-details={tmp_path / 'dump'}", SOURCE, "-o", tmp_path / "optimised")
    dump = (tmp_path / "dump").read_text()
    assert re.search(r"Indirect call -> direct call .* often", result.stderr + dump)
    blocks = re.findall(r"basic block \d+, loop depth \d+, count (\d+) \(auto FDO\)(.*?)succ:", dump, re.S)
    counts = {name: int(count) for count, body in blocks for name in re.findall(r"^  (rare|printf) \(", body, re.M)}
    rare = re.search(rf"^   {line_offset('inner', 'rare')}: (\d+)", export(path, "llvm", binary).stdout, re.M)
    assert counts == {"rare": int(rare[1]), "printf": 0} and counts["rare"] > 0


def test_a_loop_at_the_entry_is_no_call(build):
    binary = build("optimisable.cpp", *FOR_PROFILING, "-DCHASE", compiler="clang++-19")
    profile = export(record(binary, "-b", "--branch-depth", 256), "llvm", binary).stdout
    entries, body = re.search(r"^chase:\d+:(\d+)\n((?: .*\n)*)", profile, re.M).groups()
    assert "chase" not in body
    assert max(map(int, re.findall(r": (\d+)", body))) / int(entries) == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("kind", FORMATS)
def test_the_binary_may_have_moved_and_have_run_stripped(program, kind, tmp_path):
    first = tmp_path / "first" / "stripped"
    first.parent.mkdir()
    run("strip", program, "-o", first)
    path = record(first).rename(tmp_path / "perf.data")
    expected = export(path, kind, program).stdout
    shutil.rmtree(first.parent)
    shutil.copy(program, tmp_path / "renamed")
    assert export(path, kind, tmp_path / "renamed", env={"HOME": str(tmp_path)}).stdout == expected
    assert len(expected) > 200


def synthetic(program, path, pids):
    """Each process runs its own copy of the program, at its own address, and calls step() from main() once."""
    listing = run("nm", "--defined-only", program).stdout.splitlines()
    symbols = {name: int(address, 16) for address, _, name in map(str.split, listing)}
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    data = Recording(BASIC | BRANCH_STACK, branch_sample_type=1 << 3)
    data.comm(1, "init")
    for pid in pids:
        base = pid << 24
        main, step = base + symbols["main"], base + symbols["step"]
        data.mmap(pid, base, 0x4000, f"/elsewhere/{pid}", build_id=build_id)
        data.sample(pid, step, branches=[(main + 9, step, 1), (0x77, main, 2)])
    return data.write(path), symbols["main"], symbols["step"]


def test_processes_add_up_and_filters_choose(program, tmp_path):
    path, main, step = synthetic(program, tmp_path / "perf.data", [5, 6, 7])
    for flags, count in ([], 3), (["--pid", "6"], 1):
        assert export(path, "bolt", program, *flags).stdout.splitlines() == [
            f"B {main + 9:x} {step:x} {count} {count}", f"B 0 {main:x} {count} 0", f"f {main:x} {main + 9:x} {count}"]


def refusal(tmp_path, *arguments):
    output = tmp_path / "output"
    output.write_text("earlier")
    before = set(tmp_path.iterdir())
    result = export(*arguments, "-o", output, status=1)
    assert output.read_text() == "earlier" and set(tmp_path.iterdir()) == before
    return result.stderr.splitlines()[-1]


@pytest.mark.parametrize("kind", FORMATS)
def test_the_wrong_input_is_an_error(build, program, recording, kind, tmp_path):
    other = build("optimisable.c", "-O1", "-g")
    assert "is not the build that was recorded" in refusal(tmp_path, recording, kind, other)
    assert f"no branches in /bin/true; it has most in {program.parent}" in refusal(
        tmp_path, recording, kind, "/bin/true")
    assert "missing" in refusal(tmp_path, recording, kind, tmp_path / "missing")
    assert str(SOURCE) in refusal(tmp_path, recording, kind, SOURCE)
    assert "that pass the filters" in refusal(tmp_path, recording, kind, program, "--comms", "nobody")
    assert "no event 'cycles'" in refusal(tmp_path, recording, kind, program, "--event", "cycles")
    empty = synthetic(program, tmp_path / "empty.data", [])[0]
    assert "no samples with branch stacks" in refusal(tmp_path, empty, kind, program)
    run("objcopy", "--only-keep-debug", program, tmp_path / "debug")
    assert "holds no code" in refusal(tmp_path, recording, kind, tmp_path / "debug")


@pytest.mark.parametrize("flags, message", [(["-g"], "record with -b"), (["-j", "any_call"], "of every kind")])
def test_a_recording_without_every_branch_is_an_error(build, flags, message, tmp_path):
    binary = build("optimisable.c", "-O2")
    assert message in refusal(tmp_path, record(binary, *flags), "bolt", binary)


def test_without_a_build_id_the_code_decides(build, tmp_path):
    binary, same, other = (build("optimisable.c", level, "-Wl,--build-id=none") for level in ("-O2", "-O2", "-O0"))
    path = record(binary)
    assert export(path, "bolt", same).stdout == export(path, "bolt", binary).stdout
    assert "is not the code that was recorded" in refusal(tmp_path, path, "bolt", other)


@pytest.mark.parametrize("flags, message", [
    ([], "has no debug information"),
    (["-gline-tables-only"], "build it with -g"),
    (["-g", "-fpseudo-probe-for-profiling"], "pseudo-probes"),
])
def test_unusable_debug_information_is_an_error(build, flags, message, tmp_path):
    binary = build("optimisable.c", "-O2", *flags, compiler="clang-19")
    assert message in refusal(tmp_path, record(binary), "llvm", binary)


def test_options_are_checked(program, recording):
    assert "bolt (for perf2bolt -pa)" in bough("export", "-i", recording, status=1).stderr
    assert "'yaml' is not a format" in export(recording, "yaml", program, status=1).stderr
    assert "needs --binary" in bough("export", "-i", recording, "--format", "llvm", status=1).stderr
    for path in (program, recording):
        before = path.read_bytes()
        assert "is an input" in export(recording, "bolt", program, "-o", path, status=1).stderr
        assert path.read_bytes() == before


def test_output_is_whole_or_absent(program, recording, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("earlier")
    target.chmod(0o640)
    link.symlink_to(target)
    arguments = ["export", "-i", recording, "--format", "llvm", "--binary", program, "-o", link]
    result = run("sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", BOUGH, *arguments, status=1)
    assert "File too large" in result.stderr and target.read_text() == "earlier"
    bough(*arguments)
    assert target.read_text() == export(recording, "llvm", program, env={"BOUGH_THREADS": "5"}).stdout
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    assert set(tmp_path.iterdir()) == {target, link}
    assert "No space left" in export(recording, "llvm", program, "-o", "/dev/full", status=1).stderr
