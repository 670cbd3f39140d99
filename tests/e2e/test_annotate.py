"""`annotate`: its layouts and options, source lines, branch counts, and where the bytes come from."""
import os
import re
import shutil
import struct

import pytest
from annotated import Sampled, annotate, objdump, stdio2_lines, stdio_lines, symbols, without_names
from support import BOUGH, bough, perf, run
from synthetic import BASIC, BRANCH_STACK, IDENTIFIER, KERNEL, Recording
from test_branch_views import ANY, flags
from test_images import build_id_of
from test_jitdump import CODE, Dump, Run

TEXT = 0xffffffff81000000
SOURCE = """static inline int twice(int value)
{
\treturn value * 2 + rand(); /* inner \x1b[31m \x9b \u00e9 */
}
int main(int count)
{
    return twice(count) ^ 5; /* outer */
}"""


@pytest.fixture(scope="module")
def program(build):
    return build("annotated.S", "-Wl,--build-id")


@pytest.fixture(scope="module")
def main(program):
    """The addresses of its instructions."""
    return list(objdump(program, "--disassemble=main"))


def test_the_marked_layout(program, main, tmp_path):
    data = Sampled(program).at(main[1], main[1], main[6], main[7] + 1)
    output = annotate(data, tmp_path, "--stdio2", "main").stdout
    assert re.sub(r"0x\w+\(%rip\) # \w+", "RIP", output) == f"""\
Samples: 4  of event 'cpu-clock', Event count (approx.): 4, [percent: local period]
main() {program}
Percent
               xor       %eax,%eax
  50.00   2:   inc       %eax
               test      $0x1,%al
             ↓ je        d
             → call      helper
          d:   cmp       $0x8,%eax
  25.00      ↑ jne       2
  25.00        lock incl RIP <counter>
               .byte     0x06
             → call      *RIP <abort>
             → js        helper
             ← ret
"""


def test_a_real_recording_reads_as_in_perf(build, tmp_path):
    binary, recording = build("searching.c", "-O2", "-g"), tmp_path / "perf.data"
    perf("record", "-e", "cpu-clock:u", "-F", "10000", "-o", recording, "sh", "-c", f"{binary}; " * 10)
    for options in (["--stdio"], ["--stdio", "-n"], ["--stdio", "--show-total-period"]):
        ours, theirs = (tool("annotate", "-i", recording, *options, "compare").stdout for tool in (bough, perf))
        assert ours.splitlines()[:2] == theirs.splitlines()[:2]
        assert stdio_lines(ours) == stdio_lines(theirs) != []
    ours, theirs = (tool("annotate", "-i", recording, "--stdio2", "compare").stdout for tool in (bough, perf))
    assert ours.splitlines()[:2] == theirs.splitlines()[:2]


@pytest.mark.parametrize("options, expected", [
    ([], [75, 25]), (["--percent-type", "local-hits"], [33.33, 66.67]), (["--percent-type=global-period"], [30, 10]),
    (["--percent-type", "global-hits"], [25, 50]), (["-n"], [1, 2]), (["--show-total-period"], [6, 2])])
def test_values(program, main, tmp_path, options, expected):
    data = Sampled(program).at(main[0], period=6).at(main[1], main[1]).at(symbols(program)["helper"], period=12)
    lines = stdio_lines(annotate(data, tmp_path, "main", *options).stdout)
    assert [values[0] for _, values, _ in lines] == expected + [0] * (len(main) - 2)


def test_intel_syntax(program, main, tmp_path):
    lines = stdio_lines(annotate(Sampled(program).at(main[0]), tmp_path, "-M", "intel").stdout)
    theirs = objdump(program, "--disassemble=main", "-Mintel").values()
    assert [without_names(text) for _, _, text in lines] == [
        without_names(text).replace("(bad)", ".byte 0x06") for text in theirs]


def test_every_function_of_every_event_heaviest_first(program, main, tmp_path):
    helper = symbols(program)["helper"]
    data = Sampled(program, sample_type=BASIC | IDENTIFIER, events=("first", "second"))
    data.at(main[0], helper, helper).at(main[0], event=1)
    outputs = {annotate(data, tmp_path, env={"BOUGH_THREADS": threads}).stdout for threads in "125"}
    assert [re.findall(r"for (\w+) \((\d)|<(\w+)>:", output) for output in outputs] == [[
        ("first", "2", ""), ("", "", "helper"), ("first", "1", ""), ("", "", "main"),
        ("second", "1", ""), ("", "", "main")]]


def test_dsos_chooses_among_functions_of_one_name(program, main, tmp_path):
    data = Sampled(program).at(main[0])
    data.mmap(7, 0x40000000, 1 << 20, shutil.copy(program, tmp_path / "copy"))
    data.sample(7, main[0] + data.shift)
    assert re.findall(r"of (\w+) for", annotate(data, tmp_path, "main").stdout) == ["annotated", "copy"]
    assert re.findall(r"of (\w+) for", annotate(data, tmp_path, "-s", "main", "--dsos", "copy").stdout) == ["copy"]


@pytest.mark.parametrize("name, hint", [
    ("helpre", "nearest: 'helper'"), ("elp", "nearest: 'helper'"), ("nothing_like_it", "hottest: 'main', 'helper'")])
def test_an_unknown_name_gets_the_nearest(program, main, tmp_path, name, hint):
    data = Sampled(program).at(main[0], main[0], symbols(program)["helper"])
    result = annotate(data, tmp_path, name, status=1)
    assert (result.stdout, result.stderr) == ("", f"bough: no samples fell in a function named '{name}'; {hint}\n")


@pytest.mark.parametrize("arguments", [["-M", "motorola"], ["--percent-type", "all"], ["main", "helper"]])
def test_bad_arguments_are_named(arguments):
    assert f"'{arguments[-1]}'" in bough("annotate", *arguments, status=129).stderr


def test_a_missing_binary_gets_its_path_and_build_id(program, main, tmp_path):
    copy = shutil.copy(program, tmp_path / "gone")
    data = Sampled(copy, build_id=build_id_of(program)).at(main[0])
    os.remove(copy)
    message = annotate(data, tmp_path, "main", status=1).stderr
    assert str(copy) in message and build_id_of(program) in message


def test_other_binaries_are_mentioned_only_if_they_may_hide_the_function(program, main, tmp_path):
    data = Sampled(program).at(main[0])
    data.mmap(99, 0x1000, 0x1000, "/absent/other")
    data.sample(99, 0x1000)
    assert annotate(data, tmp_path, "main").stderr == ""
    assert "no name in /absent/other" in annotate(data, tmp_path, "elsewhere", status=1).stderr
    assert "no name in /absent/other" in annotate(data, tmp_path).stderr


def test_a_filter_that_leaves_nothing_is_named(program, main, tmp_path):
    recording = Sampled(program).at(main[0]).write(tmp_path / "perf.data")
    assert "pass the filters" in bough("annotate", "-i", recording, "--dsos", "nothing", status=1).stderr


def test_the_module_is_found_when_installed_and_named_when_not(program, main, tmp_path):
    recording = Sampled(program).at(main[0]).write(tmp_path / "perf.data")
    for folder in ("bin", "lib/bough"):
        (tmp_path / folder).mkdir(parents=True)
    installed = shutil.copy(BOUGH, tmp_path / "bin")
    assert "bough-opcodes.so is neither in" in run(installed, "annotate", "-i", recording, status=1).stderr
    shutil.copy(os.path.dirname(BOUGH) + "/bough-opcodes.so", tmp_path / "lib/bough")
    assert len(stdio_lines(run(installed, "annotate", "-i", recording, env={"PATH": ""}).stdout)) == len(main)
    assert "libopcodes" not in run("readelf", "-d", BOUGH).stdout


@pytest.fixture
def compiled(tmp_path):
    """The source file, and a function that returns the listing's lines that are no instructions."""
    source, binary = tmp_path / "twice.c", tmp_path / "twice"
    source.write_text(SOURCE)
    run("gcc", "-w", "-O2", "-g", source, "-o", binary)

    def other_lines(*options):
        output = annotate(Sampled(binary).at(symbols(binary)["main"]), tmp_path, *options).stdout
        return [" ".join(line.split()[1:]) for line in output.split("\n")[4:-1] if line.lstrip().startswith(":")]
    return source, other_lines


def test_source_lines_and_inlined_calls(compiled):
    source, other_lines = compiled
    lines = other_lines()
    inner = lines.index("3 return value * 2 + rand(); /* inner ?[31m ?? \u00e9 */")
    assert lines[inner - 1] == "[inlined twice at twice.c:7]"
    assert lines[0] == "6 {" and "7 return twice(count) ^ 5; /* outer */" in lines and lines[-1] == "8 }"
    assert other_lines("--no-source") == []

    source.write_bytes(("\ufeff" + SOURCE.replace("\n", "\r\n")).encode())
    os.utime(source, (0, 0))
    assert other_lines() == lines


def test_a_newer_source_is_said_to_be_so(compiled):
    source, other_lines = compiled
    before = other_lines()
    os.utime(source, (0, source.stat().st_mtime + 1000))
    assert other_lines() == [f"[source file {source} is newer than the binary, so its lines may not match]", *before]


def test_a_source_past_the_limit_is_said_to_be_so(compiled):
    source, other_lines = compiled
    before = other_lines()
    source.write_text(SOURCE + "\n")
    os.truncate(source, 2**26)
    os.utime(source, (0, 0))
    assert other_lines() == before
    os.truncate(source, 2**26 + 1)
    assert other_lines()[:2] == [f"[source file {source} is larger than 64 MiB]", "6 twice.c:6"]


def test_a_missing_source_is_said_to_be_so(compiled):
    source, other_lines = compiled
    source.unlink()
    assert other_lines()[:2] == [f"[source file {source} is missing]", "6 twice.c:6"]
    os.mkfifo(source)
    assert other_lines()[0] == f"[source file {source} cannot be read]"


def test_branch_stacks_give_block_counts_and_taken_shares(program, main, tmp_path):
    _, loop, _, skip, call, compare, again, *_ = main
    helper = symbols(program)["helper"]
    data = Sampled(program, sample_type=BASIC | BRANCH_STACK, branch_sample_type=ANY)
    good = flags(predicted=1, cycles=2)
    even = [(skip, compare, good), (again, loop, good)]
    odd = [(call, helper, 0), (helper, compare, 0), (again, loop, flags(mispredicted=1, cycles=12))]
    path = [(again, loop, good), *even, *odd, *even, *even]
    data.at(loop, branches=[(source + data.shift, target + data.shift, bits) for source, target, bits in path[::-1]])
    lines = stdio2_lines(annotate(data, tmp_path, "--stdio2", "main").stdout)
    assert [line.text.partition("# ")[2] for line in lines[:7]] == [
        "ran 0", "ran 4", "", "taken 75.00% (3 of 4), mispredicted 0.00%, 2.00 cycles", "ran 1", "ran 4",
        "taken 100.00% (4 of 4), mispredicted 20.00%, 4.00 cycles"]


def test_block_counts_of_real_branch_hardware_agree_with_perfs_entries(recordings):
    folder = recordings / "foreign" / "ppc64el"
    output = bough("annotate", "-i", folder / "bhrb.data", "--symfs", folder / "symfs", "leaf_spin").stdout
    lines = stdio_lines(output)
    stacks = [re.findall(r"(\S+?)/(\S+?)/\S+", line)
              for line in (folder / "bhrb.script-brstacksym.txt").read_text().splitlines()]
    runs = [(older[1], newer[0]) for stack in stacks for newer, older in zip(stack, stack[1:])]
    inside = [[int(end.rpartition("+")[2], 16) for end in ends] for ends in runs
              if all("leaf_spin+" in end for end in ends)]
    shares = [(address - lines[0][0], match) for address, _, text in lines
              if (match := re.search(r"\((\d+) of (\d+)\)", text))]
    assert shares
    for offset, match in shares:
        assert int(match[1]) == sum(first <= offset == last for first, last in inside)
        assert int(match[2]) == sum(first <= offset <= last for first, last in inside)


def kernel_sample(address, **options):
    data = Recording()
    data.mmap(-1, TEXT, 0x2000000, "[kernel.kallsyms]_text", offset=TEXT, mode=KERNEL, **options)
    data.sample(7, address, mode=KERNEL)
    return data


def test_a_kernel_that_moved_is_read_from_vmlinux(build, tmp_path):
    vmlinux = build("annotated.S", "-no-pie", "-Wl,--build-id,--defsym=_text=_init")
    theirs = list(objdump(vmlinux, "--disassemble=main"))
    data = kernel_sample(TEXT + theirs[4] - symbols(vmlinux)["_text"], build_id=build_id_of(vmlinux))
    lines = stdio_lines(annotate(data, tmp_path, "--vmlinux", vmlinux).stdout)
    assert [address for address, _, _ in lines] == theirs
    assert lines[4][1:] == ([100], f"call {symbols(vmlinux)['helper']:x} <helper>")


def test_a_kernel_is_read_from_its_core(tmp_path):
    listed = TEXT + 0x400000  # in the boot that the copies are of
    kallsyms = tmp_path / "kallsyms"
    kallsyms.write_text("".join(f"{listed + offset:x} T {name}\n" for offset, name in
                                [(0, "_text"), (0x10, "schedule"), (0x16, "idle"), (0x20, "_etext")]))
    data = kernel_sample(TEXT + 0x15)
    assert "--vmlinux" in annotate(data, tmp_path, "--kallsyms", kallsyms, status=1).stderr

    code = bytes(16) + bytes.fromhex("e801000000c3") + bytes(10)
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQQQI6H", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    (tmp_path / "kcore").write_bytes(header + struct.pack("<II6Q", 1, 7, 120, listed, 0, 32, 32, 1) + code)
    assert stdio2_lines(annotate(data, tmp_path, "--stdio2", "--kallsyms", kallsyms).stdout) == [
        (0, "", "→", "call idle"), (100, "", "←", "ret")]


def test_jitdump_code_with_its_lines(tmp_path):
    source = tmp_path / "loop.js"
    source.write_text("let i = 0;\nwhile (--i);\n")
    code, dump = bytes.fromhex("31c0ffc875fcc3"), Dump()
    dump.entry(2, 1, struct.pack("<QQ", CODE, 2) + b"".join(
        struct.pack("<QII", CODE + offset, line, 0) + bytes(source) + b"\0" for offset, line in [(0, 1), (2, 2)]))
    dump.entry(0, 1, struct.pack("<II4Q", dump.pid, dump.pid, CODE, CODE, len(code), 1) + b"loop\x1b\0" + code)
    output = annotate(Run(dump.write(tmp_path)).at((2, CODE + 4)), tmp_path, "--stdio2").stdout
    assert [" ".join(line.split()) for line in output.splitlines()[3:]] == [
        "let i = 0;", "xor %eax,%eax", "while (--i);", "2: dec %eax", "100.00 ↑ jne 2", "← ret"]
    assert "\x1b" not in output
