"""Shared libraries are loaded only by the work that needs them."""
import re

import pytest

from specimens import compressed
from support import bough
from synthetic import Recording


@pytest.fixture
def data(tmp_path):
    recording = Recording()
    recording.comm(1, "sleeper")
    recording.sample(1, 0x1000)
    recording.write(tmp_path / "plain.data")
    compressed(recording).write(tmp_path / "compressed.data")
    return tmp_path


def loaded(*arguments):
    return set(re.findall(r"file=(\w+)\S* .* dynamically loaded", bough(*arguments, env={"LD_DEBUG": "files"}).stderr))


def test_only_a_compressed_recording_loads_zstd(data):
    assert loaded("report", "--stats", "-i", data / "plain.data") == set()
    assert loaded("report", "--stats", "-i", data / "compressed.data") == {"libzstd"}


def test_a_library_that_cannot_be_loaded_is_named(data):
    (data / "libzstd.so.1").write_text("")
    environment = {"LD_LIBRARY_PATH": str(data)}
    assert "sleeper" in bough("script", "-i", data / "plain.data", env=environment).stdout
    result = bough("script", "-i", data / "compressed.data", env=environment, status=1)
    assert re.fullmatch(r"bough: cannot load a library: \S*libzstd\.so\.1: .*\n", result.stderr)
