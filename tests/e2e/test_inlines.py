"""Inlined functions and source lines, against llvm-symbolizer and addr2line."""
import os
import pwd
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from sources import (BASE, C_SOURCES, Frame, build_id_of, compile_c, expected_chains, line_of, record_addresses,
                     record_stacks, shown_chains, spread, text_of)
from support import BOUGH, PROGRAMS, bough, run
from synthetic import BASIC, CALLCHAIN, KERNEL, KERNEL_CONTEXT, Recording


def compile_mixed(binary, compiler, *flags):
    """Links the C program with C++ templates, some of which the linker drops."""
    binary.parent.mkdir(exist_ok=True)
    run(compiler, "-O2", "-g", "-ffunction-sections", "-Wl,--gc-sections,--build-id", *flags, *C_SOURCES,
        PROGRAMS / "inlined_templates.cpp", "-lstdc++", "-o", binary, cwd=binary.parent)
    return binary


def check(binary, folder, reference=None, count=1500, depth=3):
    """`reference` has the same code, with debug information in a form that llvm-symbolizer can read."""
    addresses = spread(binary, count)
    assert text_of(reference or binary) == text_of(binary)
    expected = expected_chains(reference or binary, addresses)
    assert max(map(len, expected)) >= depth
    chains, messages = shown_chains(record_addresses(binary, addresses, folder / "perf.data"))
    assert len(chains) == len(expected)
    assert [(hex(address), got, wanted) for address, got, wanted in zip(addresses, chains, expected)
            if got != wanted][:3] == []
    assert "lacks" not in messages


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    return {compiler: compile_mixed(folder / compiler, compiler) for compiler in ("gcc", "clang")}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("plain") / "plain", "-fno-ipa-ra")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_templates(mixed, compiler, tmp_path):
    check(mixed[compiler], tmp_path, depth=6)


@pytest.mark.parametrize("variant", ["gcc -gdwarf-4", "gcc -flto", "clang -gdwarf-4 -fuse-ld=lld",
                                     "clang -flto=thin -fuse-ld=lld"])
def test_template_variants(variant, tmp_path):
    check(compile_mixed(tmp_path / "program", *variant.split()), tmp_path, depth=6)


@pytest.mark.parametrize("variant", [
    "gcc -gdwarf-2", "gcc -gdwarf-3", "gcc -no-pie", "gcc -fuse-ld=mold", "clang -gdwarf64", "clang -gline-tables-only",
    "clang -flto -fuse-ld=lld", "arm-linux-gnueabihf-gcc", "aarch64-linux-gnu-gcc", "s390x-linux-gnu-gcc -gz",
    "powerpc64-linux-gnu-gcc -gdwarf-4", "riscv64-linux-gnu-gcc", "i686-linux-gnu-gcc -gz"])
def test_formats_and_architectures(variant, tmp_path):
    compiler, *flags = variant.split()
    check(compile_c(tmp_path / "program", *flags, compiler=compiler), tmp_path)


@pytest.mark.parametrize("flags", ["", "-gz", "-gz -gdwarf-4 -fno-ident"])
def test_units_of_two_compilers(flags, tmp_path):
    """Only GCC's are in .debug_aranges."""
    for compiler, source in zip(("gcc", "clang"), C_SOURCES):
        run(compiler, "-O2", "-g", *flags.split(), "-c", source, "-o", tmp_path / f"{compiler}.o")
    run("gcc", *flags.split(), tmp_path / "gcc.o", tmp_path / "clang.o", "-o", tmp_path / "program")
    check(tmp_path / "program", tmp_path)


@pytest.mark.skipif(not shutil.which("rustc"), reason="no rustc")
def test_rust(tmp_path):
    home = {"HOME": pwd.getpwuid(os.getuid()).pw_dir}  # where rustup keeps its compilers
    run("rustc", "-O", "-g", "-Clink-arg=-Wl,--build-id", PROGRAMS / "inlined.rs", "-o", tmp_path / "program", env=home)
    check(tmp_path / "program", tmp_path, count=4000, depth=6)


@pytest.mark.parametrize("packing", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(mixed, packing, tmp_path):
    run("objcopy", f"--compress-debug-sections={packing}", mixed["gcc"], tmp_path / "program")
    assert (tmp_path / "program").stat().st_size < mixed["gcc"].stat().st_size * 0.7
    check(tmp_path / "program", tmp_path, mixed["gcc"])


@pytest.fixture
def c_library():
    library = Path(run("gcc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    identity = build_id_of(library)
    debug_file = Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    if not debug_file.exists():
        pytest.skip("libc6-dbg is not installed")
    return library, debug_file


def test_debug_file_of_the_c_library(c_library, tmp_path):
    """Thousands of units in compressed sections, which are inflated as far as the addresses lead."""
    library, debug_file = c_library
    addresses = spread(library)
    chains, messages = shown_chains(record_addresses(library, addresses, tmp_path / "perf.data"))
    expected = expected_chains(debug_file, addresses)
    assert [[frame.line for frame in chain] for chain in chains] == [[frame.line for frame in chain]
                                                                     for chain in expected]
    assert "lacks" not in messages and not any("__GI_" in (frame.inlined or "") for chain in chains for frame in chain)


def test_inflated_sections_are_kept_for_the_next_command(c_library, tmp_path):
    library, debug_file = c_library
    data = record_addresses(library, spread(library)[:200], tmp_path / "perf.data")
    cache = {"PERF_BUILDID_DIR": str(tmp_path / "cache")}
    expected = bough("script", "-i", data, env={"PERF_BUILDID_DIR": "/dev/null"}).stdout
    assert "(inlined)" in expected
    assert run("prlimit", "--fsize=1000", BOUGH, "script", "-i", data, env=cache).stdout == expected
    assert bough("script", "-i", data, env=cache).stdout == expected
    copy, = tmp_path.glob("cache/.inflated/*/*.debug_info")
    run("objcopy", "--decompress-debug-sections", debug_file, tmp_path / "plain")
    run("objcopy", "--dump-section", f".debug_info={tmp_path}/info", tmp_path / "plain")
    assert copy.read_bytes() == (tmp_path / "info").read_bytes() and copy.stat().st_mode & 0o077 == 0
    again = bough("script", "-i", data, env={**cache, "LD_DEBUG": "files"})
    assert again.stdout == expected and "libisal" not in again.stderr
    copy.write_bytes(copy.read_bytes()[:1000])
    assert bough("script", "-i", data, env=cache).stdout == expected
    assert copy.read_bytes() == (tmp_path / "info").read_bytes()


def test_sections_of_other_files_are_not_kept(mixed, tmp_path):
    run("objcopy", "--compress-debug-sections", mixed["gcc"], tmp_path / "program")
    data = record_addresses(tmp_path / "program", spread(tmp_path / "program"), tmp_path / "perf.data")
    assert "(inlined)" in bough("script", "-i", data, env={"PERF_BUILDID_DIR": str(tmp_path / "cache")}).stdout
    assert not (tmp_path / "cache").exists()


def share_with_dwz(binary, folder, *options):
    program, twin = shutil.copy(binary, folder / "program"), shutil.copy(binary, folder / "twin")
    run("dwz", "-m", folder / "shared.debug", *options, program, twin)
    return program


@pytest.mark.parametrize("options", [[], ["--relative"], ["--dwarf-5"]], ids=str)
def test_dwz(mixed, options, tmp_path):
    check(share_with_dwz(mixed["gcc"], tmp_path, *options), tmp_path, mixed["gcc"])


def test_missing_dwz_file_costs_only_names(mixed, tmp_path):
    program = share_with_dwz(mixed["gcc"], tmp_path)
    shutil.copy(mixed["clang"], tmp_path / "shared.debug")
    addresses = spread(program)
    chains, messages = shown_chains(record_addresses(program, addresses, tmp_path / "perf.data"))
    for chain, expected in zip(chains, expected_chains(mixed["gcc"], addresses), strict=True):
        assert chain[-1] == expected[-1] and {frame.line for frame in chain} <= {frame.line for frame in expected}
    assert messages.count("lacks") == 1 and "shared.debug is missing or from another build" in messages


@pytest.mark.parametrize("compiler, version, packer", [("gcc", 4, "dwp"), ("gcc", 5, None), ("clang", 4, "llvm-dwp"),
                                                       ("clang", 5, "llvm-dwp")])
def test_split_dwarf(mixed, compiler, version, packer, tmp_path):
    program = compile_mixed(tmp_path / "built" / "program", compiler, f"-gdwarf-{version}", "-gsplit-dwarf")
    objects = list(program.parent.glob("*.dwo"))
    assert len(objects) == 3
    check(program, tmp_path, mixed[compiler])
    if packer:
        run(packer, *objects, "-o", f"{program}.dwp")
        for path in objects:
            path.unlink()
    check(program.parent.rename(tmp_path / "moved") / "program", tmp_path, mixed[compiler])


def test_stale_dwo_costs_only_its_unit(plain, tmp_path):
    program = compile_c(tmp_path / "program", "-fno-ipa-ra", "-gsplit-dwarf")
    shutil.copy(tmp_path / "program-inlined.dwo", tmp_path / "program-inlined_second.dwo")
    calls = return_addresses(plain)
    data = record_addresses(program, [calls["first_user"] - 1, calls["second_user"] - 1], tmp_path / "perf.data")
    chains, messages = shown_chains(data)
    assert chains == [chain_of("first_user"), [Frame(None, line_of("inner calls"))]]
    assert messages.count("\n") == 1 and "program-inlined_second.dwo is missing or from another build" in messages


def debug_sections(binary):
    rows = re.findall(r"\] (\.debug_\w+) +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", binary).stdout)
    return {name: range(int(offset, 16), int(offset, 16) + int(size, 16)) for name, offset, size in rows}


def test_damaged_unit_costs_only_itself(plain, tmp_path):
    contents = bytearray(plain.read_bytes())
    contents[debug_sections(plain)[".debug_info"].start + 4] = 99  # the first unit's version
    (tmp_path / "program").write_bytes(contents)
    calls = return_addresses(plain)
    addresses = [calls["first_user"] - 1, calls["second_user"] - 1]
    chains, messages = shown_chains(record_addresses(tmp_path / "program", addresses, tmp_path / "perf.data"))
    assert chains == [[Frame(None, None)], chain_of("second_user")]
    assert messages.count("\n") == 1 and ".debug_info is damaged at offset 0" in messages


@pytest.mark.parametrize("compiler, packing", [("gcc", "none"), ("clang", "none"), ("gcc", "zlib"), ("gcc", "zstd")])
def test_random_damage_loses_no_sample(mixed, compiler, packing, tmp_path):
    program = tmp_path / "program"
    run("objcopy", f"--compress-debug-sections={packing}", mixed[compiler], program)
    addresses = spread(program, 200)
    data, sound = record_addresses(program, addresses, tmp_path / "perf.data"), program.read_bytes()
    chance = random.Random(1)
    for section in debug_sections(program).values():
        for count in (2, 40):
            contents = bytearray(sound)
            for offset in [chance.choice(section[:40]), *chance.choices(section, k=count)]:
                contents[offset] = chance.choice([0, 0xff, chance.randrange(256)])
            program.write_bytes(contents)
            result = bough("script", "-i", data, "-F", "ip,sym,dso,srcline")
            assert result.stdout.count(f"({program})") == len(addresses) and result.stderr.count("lacks") <= 1


def return_addresses(binary):
    """For each function, the address after its call of opaque()."""
    listing = run("objdump", "-d", "--no-show-raw-insn", binary).stdout
    found = (re.search(r"<(\w+)>:.*\s\w+ <opaque>\n +(\w+):", function, re.S) for function in listing.split("\n\n"))
    return {match[1]: int(match[2], 16) for match in found if match}


def address_of(binary, name):
    return int(re.search(rf"(\w+) . {name}$", run("nm", binary).stdout, re.M)[1], 16)


def chain_of(user):
    return [Frame("inner", line_of("inner calls")), Frame("middle", line_of("middle calls")),
            Frame(None, line_of(f"{user} calls"))]


def test_return_address_is_looked_up_at_its_call(plain, tmp_path):
    after = return_addresses(plain)["first_user"]
    assert "inner" not in run("addr2line", "-fie", plain, hex(after)).stdout
    reference = run("addr2line", "-sfie", plain, hex(after - 1)).stdout
    assert re.findall(r"\S+:\d+", reference) == [frame.line for frame in chain_of("first_user")]
    data = record_stacks(plain, [[address_of(plain, "opaque"), after]], tmp_path / "perf.data")
    assert shown_chains(data)[0] == [[Frame(None, line_of("opaque works")), *chain_of("first_user")]]


def test_script_marks_inlined_frames(plain, tmp_path):
    start, after = address_of(plain, "opaque"), return_addresses(plain)["first_user"]
    data = record_stacks(plain, [[start, after, after]], tmp_path / "perf.data")
    offset = f"+{after - address_of(plain, 'first_user'):#x}"

    def frames(*options):
        return re.findall(r"\t *\w+ (.*)", bough("script", "-i", data, *options).stdout)
    leaf, caller = f"opaque+0x0 ({plain})", f"first_user{offset} ({plain})"
    calls = [f"inner{offset} (inlined)", f"middle{offset} (inlined)", caller]
    assert frames() == [leaf, *calls, *calls]
    assert frames("--no-inline") == [leaf, caller, caller]
    assert frames("--max-stack", 2) == [leaf, *calls]


def test_script_lines_without_stacks(plain, tmp_path):
    addresses = [return_addresses(plain)["first_user"] - 1, address_of(plain, "_start")]
    data = record_stacks(plain, [[address] for address in addresses], tmp_path / "perf.data", BASIC)
    shown = bough("script", "-i", data, "-F", "ip,sym,srcline").stdout.split()
    assert shown[1:3] + shown[4:] == ["first_user", line_of("inner calls"),
                                      "_start", f"plain[{addresses[1] + text_of(plain)[1]:x}]"]


def test_relocated_kernel(tmp_path):
    vmlinux = compile_c(tmp_path / "vmlinux", "-no-pie", "-fno-ipa-ra", "-Wl,--defsym=_text=_init")
    start, slide = address_of(vmlinux, "_text"), 0xffffffff81000000
    data = Recording(sample_type=BASIC | CALLCHAIN)
    data.mmap(-1, start + slide, BASE, "[kernel.kallsyms]_text", offset=start + slide, mode=KERNEL)
    call = return_addresses(vmlinux)["first_user"] - 1 + slide
    data.sample(7, call, mode=KERNEL, chain=[KERNEL_CONTEXT, call])
    assert shown_chains(data.write(tmp_path / "perf.data"), "--vmlinux", vmlinux)[0] == [chain_of("first_user")]


def rows(data, *options, **run_options):
    table = bough("report", "-i", data, "--stdio", "-q", "-g", "none", "-t", "|", *options, **run_options).stdout
    return sorted(tuple(cell.strip() for cell in line.split("|")) for line in table.splitlines() if line.strip())


@pytest.fixture
def four_samples(plain, tmp_path):
    start, calls = address_of(plain, "opaque"), return_addresses(plain)
    stacks = [[start, calls["first_user"]], [start, calls["second_user"]], [calls["first_user"] - 1],
              [address_of(plain, "_start")]]
    return record_stacks(plain, stacks, tmp_path / "perf.data")


def test_report_sums_all_copies_of_an_inlined_function(four_samples):
    assert rows(four_samples, "-s", "sym") == sorted([
        ("75.00%", "0.00%", "[.] inner (inlined)"), ("75.00%", "0.00%", "[.] middle (inlined)"),
        ("50.00%", "50.00%", "[.] opaque"), ("50.00%", "25.00%", "[.] first_user"),
        ("25.00%", "0.00%", "[.] second_user"), ("25.00%", "25.00%", "[.] _start")])
    assert rows(four_samples, "-s", "sym", "--no-children") == [
        ("25.00%", "[.] _start"), ("25.00%", "[.] first_user"), ("50.00%", "[.] opaque")]


def test_report_by_line_and_file(four_samples):
    assert rows(four_samples, "-s", "srcline") == sorted([
        ("75.00%", "25.00%", line_of("inner calls")), ("75.00%", "0.00%", line_of("middle calls")),
        ("50.00%", "50.00%", line_of("opaque works")), ("50.00%", "0.00%", line_of("first_user calls")),
        ("25.00%", "0.00%", line_of("second_user calls")), ("25.00%", "25.00%", "_start")])
    assert rows(four_samples, "-s", "srcfile") == sorted([
        ("75.00%", "25.00%", "inlined.h"), ("50.00%", "50.00%", "inlined_second.c"),
        ("50.00%", "0.00%", "inlined.c"), ("25.00%", "25.00%", "[unknown]")])


def test_flat_report_by_line(mixed, tmp_path):
    addresses = spread(mixed["clang"])
    expected = Counter(chain[0].line for chain in expected_chains(mixed["clang"], addresses) if chain[0].line)
    data = record_stacks(mixed["clang"], [[address] for address in addresses], tmp_path / "perf.data", BASIC)
    shown = [(line, file, int(count)) for _, count, line, file in rows(data, "-n", "-s", "srcline,srcfile")]
    assert sorted(row for row in shown if row[1] != "[unknown]") == sorted(
        (line, line.split(":")[0], count) for line, count in expected.items())


def test_files_are_told_apart_by_their_paths(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "same.c").write_text(f'#include "../shared.h"\nint {folder}(int x) {{ return x + 1; }}\n'
                                                  f"void *{folder}_shared = shared;\n")
    (tmp_path / "shared.h").write_text("static int shared(int x) { return x * 3; }\n")
    run("gcc", "-g", "-O1", "-shared", "a/same.c", "b/same.c", "-o", "library", cwd=tmp_path)
    starts = re.findall(r"(\w+) . (?:a|b|shared)$", run("nm", tmp_path / "library").stdout, re.M)
    data = record_stacks(tmp_path / "library", [[int(start, 16)] for start in starts], tmp_path / "perf.data", BASIC)
    assert rows(data, "-s", "srcline") == [("25.00%", "same.c:2"), ("25.00%", "same.c:2"), ("50.00%", "shared.h:1")]


@pytest.mark.parametrize("command", ["script -F +srcline", "report --stdio", "report --stdio -s sym,srcline"])
def test_output_is_the_same_for_any_number_of_threads(mixed, command, tmp_path):
    chance, addresses = random.Random(1), spread(mixed["gcc"], 300)
    data = record_stacks(mixed["gcc"], [chance.choices(addresses, k=2) for _ in range(8000)], tmp_path / "perf.data")
    one, many = (bough(*command.split(), "-i", data, env={"BOUGH_THREADS": count}).stdout for count in "16")
    assert "(inlined)" in one and (one == many) is True
