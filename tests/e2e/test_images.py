"""Which file names a map's samples: binaries, the build-id cache, containers, the vdso and JIT maps."""
import contextlib
import fcntl
import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest
from support import BOUGH, bough, perf, run
from synthetic import Recording

BASE = 0x7f0000000000
PID = 2**22 + 1  # above every real one
UNKNOWN = "[unknown]"
FS_IOC_GETVERSION = 0x80087601


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / ".debug"


@pytest.fixture(scope="module")
def builds(build):
    """Two builds, `old` and `new`, with and without build-ids."""
    return {(name, has_id): build("renamed.c", "-O1", "-g", "-pie", "-fPIE", f"-DNAME={name}",
                                  "-Wl,--build-id" + ("" if has_id else "=none"))
            for name in ("old", "new") for has_id in (True, False)}


def build_id_of(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


def address_of(binary, name):
    return int(re.search(rf"(\w+) \w {name}\b", run("nm", binary).stdout)[1], 16)


def identity_of(path):
    status = os.stat(path)
    return os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0


def install(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, path))


def let_file_times_advance():
    time.sleep(0.03)


def sampled(path, like, pid=PID, data=None, **options):
    """A recording with one sample in the function `old` of a binary that is laid out `like` this one."""
    data = data or Recording()
    data.mmap(pid, BASE, 0x4000, path, **options)
    data.sample(pid, BASE + address_of(like, "old"))
    return data


def from_elsewhere(data):
    data.features[3] = data.string("another-host")
    return data


def names(recording, *options, fields="ip,sym", tool=bough):
    """Returns what follows the address on each line, and the warnings."""
    result = tool("script", "-i", recording, "-F", fields, *options)
    return [line.split(None, 1)[1] for line in result.stdout.splitlines()], result.stderr


def assert_unnamed(recording, reason, *options):
    shown, warnings = names(recording, *options)
    assert set(shown) == {UNKNOWN}
    assert reason in warnings


def test_maps_are_named_as_perf_names_them(tmp_path):
    data = Recording()
    paths = ["//anon", "/dev/zero (deleted)", "/anon_hugepage (deleted)", "/SYSV00000000 (deleted)", "[heap]",
             "[stack]", "[vdso]", "[vsyscall]", "[vectors]", "/no/such/file (deleted)", "/memfd:code (deleted)",
             "/no/such/lib.so.1"]
    for index, path in enumerate(paths):
        data.comm(PID + index, f"task{index}")
        data.mmap(PID + index, BASE, 0x1000, path)
        data.sample(PID + index, BASE + 8, period=index + 1)
    recording = data.write(tmp_path / "perf.data")
    assert names(recording, fields="ip,dso")[0] == names(recording, fields="ip,dso", tool=perf)[0]
    ours, theirs = (re.findall(r"^ +(\S+%) +(.*?) *$", tool("report", "-i", recording, "--stdio", "-s", "dso").stdout,
                               re.M) for tool in (bough, perf))
    assert ours == theirs and len(ours) == len(paths)


def test_each_build_at_one_path_keeps_its_own_names(tmp_path, builds, cache):
    old, path = builds["old", True], install(builds["new", True], tmp_path / "program")
    data = sampled(path, old, build_id=build_id_of(old))
    recording = sampled(path, old, data=data, build_id=build_id_of(path)).write(tmp_path / "perf.data")
    shown, warnings = names(recording)
    assert shown == [UNKNOWN, "new"]
    assert "is another build" in warnings and build_id_of(old) in warnings
    perf("buildid-cache", "--add", old)
    assert names(recording) == (["old", "new"], "")


@pytest.mark.parametrize("in_stream", [False, True])
def test_a_listed_build_id_must_match(tmp_path, builds, in_stream):
    old, path = builds["old", True], install(builds["new", True], tmp_path / "program")
    data = Recording()
    data.mmap(PID, BASE, 0x4000, path)
    data.build_id(path, build_id_of(old))
    if in_stream:
        entry = data.features.pop(2)
        data.records.append(data.pack("I", 67) + entry[4:])
    data.sample(PID, BASE + address_of(old, "old"))
    recording = data.write(tmp_path / "perf.data", pipe=in_stream)
    assert_unnamed(recording, "is another build")
    install(old, path)
    assert names(recording) == (["old"], "")


@pytest.mark.parametrize("way", ["in place", "in place with the old time", "replaced"])
def test_a_rebuilt_binary_without_build_id_gives_no_names(tmp_path, builds, way):
    path = install(builds["old", False], tmp_path / "program")
    recording = sampled(path, path, identity=identity_of(path)).write(tmp_path / "perf.data")
    assert names(recording) == (["old"], "")
    let_file_times_advance()
    if way == "replaced":
        install(builds["new", False], tmp_path / "draft").rename(path)
        recording.touch()
    else:
        install(builds["new", False], path)
    if way.endswith("old time"):
        os.utime(path, (1, 1))
    assert_unnamed(recording, "is not the file that was mapped" if way == "replaced" else "has changed since")
    install(builds["old", False], tmp_path / "root" / path.relative_to("/"))
    assert names(recording, "--symfs", tmp_path / "root") == (["old"], "")


@pytest.mark.parametrize("recorder, options, has_id, copied", [
    (bough, (), False, False), (bough, (), False, True), (perf, ("-k1",), False, True), (perf, (), False, False),
    (perf, ("-k1",), True, False)])
def test_a_binary_overwritten_during_the_recording_does_not_lend_its_names(tmp_path, builds, recorder, options, has_id,
                                                                           copied):
    old, new, recording = builds["old", has_id], builds["new", has_id], tmp_path / "perf.data"
    script = f"cp {old} kept; cp {old} lost; ./kept; ./lost; cp {new} lost; {old}; {old}"
    recorder("record", "-N", "-e", "cpu-clock:u", *options, "-o", recording, "sh", "-c", script, cwd=tmp_path)
    if copied:
        recording = shutil.copy(recording, tmp_path / "copy.data")
    shown, warnings = names(recording, fields="ip,sym,dso")
    assert f"old ({tmp_path}/kept)" in shown and "lost has changed since it was mapped" in warnings
    assert {line for line in shown if line.endswith("/lost)")} == {f"{UNKNOWN} ({tmp_path}/lost)"}


@pytest.mark.parametrize("pipe", [False, True])
def test_a_recordings_own_clock_outranks_its_files_time(tmp_path, builds, pipe):
    path = install(builds["old", False], tmp_path / "program")
    let_file_times_advance()
    data = sampled(path, path, identity=identity_of(path))
    data.clock_data(time.time_ns(), 10**9)
    assert names(data.write(tmp_path / "perf.data", pipe)) == (["old"], "")
    let_file_times_advance()
    install(builds["new", False], path)
    assert_unnamed(data.write(tmp_path / "copy.data", pipe), "has changed since")


def test_a_copy_that_drops_the_fraction_of_a_second_keeps_its_names(tmp_path, builds):
    path = install(builds["old", False], tmp_path / "program")
    recording = sampled(path, path, identity=identity_of(path)).write(tmp_path / "perf.data")
    os.utime(recording, (int(recording.stat().st_mtime),) * 2)
    assert names(recording) == (["old"], "")


def test_a_binary_that_is_built_while_a_pipe_is_read_has_names(tmp_path, builds):
    script = (f"{BOUGH} record -N -e cpu-clock:u -o - sh -c 'sleep 1.2; cp {builds['old', False]} late; ./late'"
              f" | {BOUGH} script -i - -F ip,sym,dso")
    assert f"old ({tmp_path}/late)" in run("sh", "-c", script, cwd=tmp_path).stdout


def test_a_binary_that_is_built_after_a_suspension_has_names(tmp_path, builds):
    """The recording's clock stands still for the first 0.2 s."""
    recording, data = tmp_path / "perf.data", Recording()
    recording.touch()
    data.features[4] = data.string(os.uname().release)
    data.clock_data(time.time_ns(), time.monotonic_ns() + 2 * 10**8)
    time.sleep(0.3)
    path = install(builds["old", False], tmp_path / "program")
    let_file_times_advance()
    data.now = time.monotonic_ns()
    assert names(sampled(path, path, data=data, identity=identity_of(path)).write(recording)) == (["old"], "")
    let_file_times_advance()
    install(builds["new", False], path)
    assert_unnamed(data.write(recording), "has changed since it was mapped")


def test_a_reused_inode_is_another_file(tmp_path, builds):
    path = install(builds["new", False], tmp_path / "program")
    try:
        with path.open("rb") as file:
            generation, = struct.unpack_from("I", fcntl.ioctl(file, FS_IOC_GETVERSION, bytes(8)))
    except OSError:
        pytest.skip("the file system has no inode generations")
    data, like = Recording(), builds["old", False]
    for value in (generation ^ 2**31, generation):
        sampled(path, like, data=data, identity=(*identity_of(path)[:3], value))
    assert names(data.write(tmp_path / "perf.data"))[0] == [UNKNOWN, "new"]


def test_a_binary_replaced_while_perf_records_does_not_lend_its_names(tmp_path, builds):
    path, recording = install(builds["old", True], tmp_path / "program"), tmp_path / "perf.data"
    script = f"{path}; cp {builds['new', True]} {path}.draft; mv {path}.draft {path}; {path}"
    perf("record", "-e", "cpu-clock:u", "-o", recording, "sh", "-c", script)
    by_process = {}
    for line in bough("script", "-i", recording, "-F", "pid,ip,sym,dso").stdout.splitlines():
        if line.endswith(f"({path})"):
            by_process.setdefault(line.split()[0], set()).add(line.split()[2])
    first, second = by_process.values()
    assert first == {UNKNOWN} and "new" in second


def test_another_hosts_recording_needs_a_build_id_or_symfs(tmp_path, builds):
    path = install(builds["old", True], tmp_path / "program")
    recording = from_elsewhere(sampled(path, path, identity=(8, 1, 1, 0))).write(tmp_path / "perf.data")
    assert_unnamed(recording, "the recording is from another")
    assert names(recording, "--symfs", "/")[0] == ["old"]
    from_elsewhere(sampled(path, path, build_id=build_id_of(path))).write(recording)
    assert names(recording)[0] == ["old"]


def test_another_architecture_gives_no_names(tmp_path, builds):
    path = builds["old", False]
    recording = sampled(path, path, data=Recording(architecture="sparc64")).write(tmp_path / "perf.data")
    assert_unnamed(recording, "another architecture", "--symfs", "/")


def test_a_deleted_binary_is_found_by_its_build_id(tmp_path, builds):
    path = builds["old", True]
    recording = sampled(f"{path} (deleted)", path, build_id=build_id_of(path)).write(tmp_path / "perf.data")
    assert names(recording, fields="ip,sym,dso")[0] == [f"old ({path} (deleted))"]


def test_only_regular_files_are_opened(tmp_path, builds):
    os.mkfifo(tmp_path / "program")
    recording = sampled(tmp_path / "program", builds["old", True]).write(tmp_path / "perf.data")
    assert_unnamed(recording, "not a regular file")


@pytest.mark.parametrize("option", ["--symfs", "--kallsyms", "--vmlinux"])
def test_a_missing_source_is_an_error(tmp_path, option):
    result = bough("script", "-i", Recording().write(tmp_path / "perf.data"), option, tmp_path / "gone", status=None)
    assert result.returncode and f"{option}: {tmp_path}/gone: No such file" in result.stderr


def record(tool, path):
    tool("record", "-e", "cpu-clock:u", "-o", path.with_name("perf.data"), path)
    return path.with_name("perf.data")


@pytest.mark.parametrize("reader", [bough, perf])
def test_cached_copies_are_private_and_outlive_a_rewrite(tmp_path, builds, cache, reader):
    path = install(builds["old", True], tmp_path / "program")
    recording = record(bough, path)
    install(builds["new", True], path)
    shown = names(recording, tool=reader)[0]
    assert "old" in shown and "new" not in shown
    assert not [entry for entry in cache.rglob("*") if entry.stat().st_mode & 0o077]


def test_a_rename_that_keeps_the_build_id_does_not_reach_older_recordings(tmp_path, build):
    old, new = (build("renamed.c", f"-DNAME={name}", "-Wl,--build-id=0x" + "5a" * 20) for name in ("old", "new"))
    path = install(old, tmp_path / "program")
    recording = record(bough, path)
    let_file_times_advance()
    install(new, path)
    assert "old" in names(recording)[0]
    assert "new" in names(record(bough, path))[0]


def test_perfs_hard_link_is_replaced_by_a_copy(tmp_path, builds):
    path = install(builds["old", True], tmp_path / "program")
    perf("buildid-cache", "--add", path)
    recording = record(bough, path)
    install(builds["new", True], path)
    assert "old" in names(recording)[0]


def test_replacing_perfs_hard_link_costs_earlier_recordings_no_names(tmp_path, builds):
    path = install(builds["old", True], tmp_path / "program")
    perf("buildid-cache", "--add", path)
    earlier = sampled(path, path, identity=identity_of(path)).write(tmp_path / "earlier.data")
    let_file_times_advance()
    record(bough, path)
    assert names(earlier) == (["old"], "")


def test_a_spoiled_cache_entry_gives_no_names(tmp_path, builds):
    path = install(builds["old", True], tmp_path / "program")
    recording = sampled(path, path, build_id=build_id_of(path)).write(tmp_path / "perf.data")
    perf("buildid-cache", "--add", path)
    install(builds["new", True], path)  # rewrites perf's hard link too
    assert_unnamed(recording, "is another build")


def test_stripping_after_the_recording_loses_no_names(tmp_path, builds, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "elsewhere"))
    path = install(builds["old", True], tmp_path / "program")
    recording = record(bough, path)
    run("strip", path)
    assert "old" in names(recording)[0]
    shutil.rmtree(tmp_path / "elsewhere")
    assert "is stripped" in names(recording)[1]


@contextlib.contextmanager
def container(script):
    """Runs a shell script with its own pids and mounts until it prints a line. Yields its pid on the outside."""
    isolate = ["unshare", "--mount", "--pid", "--fork"]
    if run(*isolate, "mount", "-t", "tmpfs", "none", "/tmp", status=None).returncode:
        pytest.skip("namespaces are not permitted")
    with subprocess.Popen([*isolate, "sh", "-ec", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as outer:
        assert outer.stdout.readline()
        yield int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("deleted", [False, True])
def test_a_containers_binary_is_found_through_its_process(tmp_path, builds, has_id, deleted):
    old, path = builds["old", has_id], install(builds["new", has_id], tmp_path / "bin" / "program")
    with container(f"mount -t tmpfs none {path.parent}; cp {old} {path}; exec {path} ready") as pid:
        inside = Path(f"/proc/{pid}/root{path}")
        mark = {"build_id": build_id_of(old)} if has_id else {"identity": identity_of(inside)}
        recording = sampled(path, old, pid, **mark).write(tmp_path / "perf.data")
        if deleted:
            inside.unlink()
        assert names(recording) == (["old"], "")
    assert names(recording)[0] == [UNKNOWN]


def jit_recording(folder, offsets, pid=PID, path="//anon"):
    data = Recording()
    data.mmap(pid, BASE, 2**32, path, offset=0x5000)
    for offset in offsets:
        data.sample(pid, BASE + offset)
    return data.write(folder / "perf.data")


def write_jit_map(root, text):
    (root / "tmp").mkdir()
    (root / "tmp" / f"perf-{PID}.map").write_bytes(text.encode())
    return root / "tmp" / f"perf-{PID}.map"


def test_a_containers_jit_map_has_its_inner_pid(tmp_path):
    with container(f"mount -t tmpfs none /tmp; echo {BASE:x} 10 inner > /tmp/perf-1.map; echo; exec cat") as pid:
        recording = jit_recording(tmp_path, [4], pid)
        assert names(recording, fields="ip,sym,dso") == ([f"inner (/tmp/perf-{pid}.map)"], "")
        os.utime(recording, (1, 1))  # the recording is now older than the process, so that is another one
        assert_unnamed(recording, f"there is no /tmp/perf-{pid}.map")


@pytest.mark.parametrize("line, before, between, after", [
    ("{:x} {:x} {}", "", "\n", "\n"),
    ("{:x} {:x} {}", "\ufeff", "\r\n", ""),
    ("{:x} {:x} {}", "", "\r", "\r"),
    ("0x{:X}\t0X{:016X}  {}", "\n", "\r\n\r\n \nnot a line\n12 34\n", "\r"),
])
@pytest.mark.parametrize("path", ["//anon", "/memfd:doublemapper (deleted)", "[anon_shmem:code]"])
def test_jit_maps(tmp_path, line, before, between, after, path):
    entries = [(0xa0, 0x10, "JS:*sum /a b.js:1"), (0x10, 0x10, "f"), (0xff0, 0x10, "last")]
    write_jit_map(tmp_path, before + between.join(line.format(BASE + at, *rest) for at, *rest in entries) + after)
    recording = jit_recording(tmp_path, [0xaf, 0xb0, 0x12, 0xfff], path=path)
    assert names(recording, "--symfs", tmp_path, fields="ip,sym,symoff") == (
        ["JS:*sum /a b.js:1+0xf", UNKNOWN, "f+0x2", "last+0xf"], "")


def test_a_jit_map_that_an_earlier_process_left_gives_no_names(tmp_path):
    pid, data = PID + os.getpid(), Recording()
    data.clock_data(time.time_ns(), data.now)
    data.mmap(pid, BASE, 4096, "//anon")
    data.sample(pid, BASE)
    recording, jit_map = data.write(tmp_path / "perf.data"), Path(f"/tmp/perf-{pid}.map")
    jit_map.write_text(f"{BASE:x} 10 compiled\n")
    try:
        assert names(recording) == (["compiled"], "")
        os.utime(jit_map, (time.time() - 60,) * 2)
        assert_unnamed(recording, "an earlier process with this id")
    finally:
        jit_map.unlink()


def test_code_that_a_jit_map_gives_to_two_functions_has_no_name(tmp_path):
    entries = [(0, 0x40, "old"), (0x10, 0x10, "new"), (0x38, 0x10, "newer"), (0x80, 8, "same"), (0x80, 8, "same")]
    write_jit_map(tmp_path, "".join(f"{BASE + at:x} {size:x} {name}\n" for at, size, name in entries))
    recording = jit_recording(tmp_path, [0xf, 0x10, 0x1f, 0x20, 0x38, 0x3f, 0x40, 0x81])
    shown, notices = names(recording, "--symfs", tmp_path, fields="ip,sym,symoff")
    assert shown == ["old+0xf", UNKNOWN, UNKNOWN, "old+0x20", UNKNOWN, UNKNOWN, "newer+0x8", "same+0x1"]
    assert "50.00%" in notices and "several functions" in notices


def test_a_large_jit_map_equals_perfs(tmp_path):
    pid, count = PID + os.getpid(), 100_000
    jit_map = Path(f"/tmp/perf-{pid}.map")
    jit_map.write_text("".join(f"{BASE + index * 7919 % count * 64:x} 30 function {index}\n" for index in range(count)))
    try:
        recording = jit_recording(tmp_path, range(0, count * 64, 6007), pid)
        ours, theirs = (names(recording, fields="ip,sym,symoff,dso", tool=tool)[0] for tool in (bough, perf))
    finally:
        jit_map.unlink()
    assert ours == theirs and len(set(ours)) > 500


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_jit_map_needs_force(tmp_path):
    os.chown(write_jit_map(tmp_path, f"{BASE:x} 10 planted\n"), 12345, 12345)
    recording = jit_recording(tmp_path, [0])
    assert_unnamed(recording, "belongs to another user", "--symfs", tmp_path)
    assert names(recording, "--symfs", tmp_path, "-f")[0] == ["planted"]


def test_this_vdso_serves_only_this_kernel(tmp_path):
    def shown(release, start=BASE, **options):
        data = Recording(architecture=os.uname().machine)
        data.features[4] = data.string(release)
        data.mmap(PID, start, 0x4000, "[vdso]", **options)
        for offset in range(0, 0x4000, 4):
            data.sample(PID, start + offset)
        return set(names(data.write(tmp_path / "perf.data"))[0])

    assert any("clock_gettime" in name for name in shown(os.uname().release))
    assert shown("1.0") == shown(os.uname().release, build_id="ab" * 20) == {UNKNOWN}
    assert shown(os.uname().release, start=0xf7000000) == {UNKNOWN}


def test_symbols_stored_by_simpleperf(recordings):
    recording = recordings / "public" / "simpleperf" / "perf_with_symbols_for_nonzero_minvaddr_dso.data"
    shown = names(recording, "-f", "-G")[0]
    assert shown.count("memcpy") > 0.99 * len(shown) and UNKNOWN not in shown  # the program only calls memcpy
