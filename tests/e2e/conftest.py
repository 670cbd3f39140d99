"""Fixtures for the end-to-end tests. BOUGH names the binary under test."""
import signal
import subprocess

import pytest
from support import PROGRAMS, SHARED
from terminal import Terminal


@pytest.fixture(autouse=True, scope="session")
def ordinary_signals():
    """A background job starts with signals ignored, and the programs under test would inherit that."""
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # unlike ignoring, a handler does not outlast exec


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """Keeps the build-id cache and perf's configuration apart from the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("PERF_BUILDID_DIR", raising=False)
        patch.delenv("DEBUGINFOD_URLS", raising=False)
        yield


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings, which is not part of the repository."""
    if not (SHARED / "recordings").is_dir():
        pytest.skip(f"no real recordings in {SHARED}")
    return SHARED / "recordings"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("spin.c", "-O2") compiles a file of tests/programs into a new folder and returns the binary."""
    def compile_program(source, *flags, compiler="gcc"):
        binary = tmp_path_factory.mktemp("program") / source.rsplit(".", 1)[0]
        subprocess.run([compiler, PROGRAMS / source, "-o", binary, *flags], check=True)
        return binary
    return compile_program


@pytest.fixture
def terminal(tmp_path):
    opened = Terminal(tmp_path)
    yield opened
    opened.close()


@pytest.fixture
def data(tmp_path):
    """Where a test puts its recording."""
    return tmp_path / "perf.data"
