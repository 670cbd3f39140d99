"""Times one command and takes its peak memory."""
import math
import os
import select
import signal
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from operator import truediv
from pathlib import Path
from typing import Callable, Sequence

Command = Sequence[str | Path]

# A quick command is repeated for about this long, so that its median is steady.
SECONDS_TO_FILL = 2.0
FEWEST_RUNS = 3
SECONDS_ENOUGH = 4.0  # a slow one is steady with fewer
NOWHERE = os.open(os.devnull, os.O_RDWR)


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def run_quietly(command: Command) -> float:
    """Returns the wall time. The output goes to /dev/null."""
    start = time.perf_counter()
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def peak_megabytes(command: Command) -> float:
    with tempfile.NamedTemporaryFile("r") as report:
        run_quietly(["time", "--format=%M", f"--output={report.name}", *command])
        return int(report.read()) / 1024


def measure(command: Command) -> Cost:
    """The run that takes the memory also warms the page cache. The time is the median of the others."""
    megabytes = peak_megabytes(command)
    times: list[float] = []
    while sum(times) < (SECONDS_ENOUGH if len(times) < FEWEST_RUNS else SECONDS_TO_FILL):
        times.append(run_quietly(command))
    return Cost(statistics.median(times), megabytes)


def program_seconds(recorder: Command, program: Command) -> float:
    """The wall time of the program alone, without the recorder's start and end."""
    with tempfile.NamedTemporaryFile("r") as report:
        run_quietly([*recorder, "bash", "-c", 'TIMEFORMAT=%R; { time "$@" 2>&1; } 2> "$0"', report.name, *program])
        return float(report.read())


def slowdowns(timers: Sequence[Callable[[], float]], rounds: int = 5) -> tuple[float, list[float]]:
    """The median time of the first, and the others' median ratios to it. They take turns, to meet the same noise."""
    bare, *others = zip(*([timer() for timer in timers] for _ in range(rounds)))
    return statistics.median(bare), [statistics.median(map(truediv, times, bare)) for times in others]


@cache
def environment() -> dict[bytes, bytes]:
    return dict(os.environb)


def spawn(command: Command, source: int, sink: int) -> int:
    """Starts a group of processes. `subprocess` would add a tenth to the time of the quickest commands."""
    streams = [(os.POSIX_SPAWN_DUP2, source, 0), (os.POSIX_SPAWN_DUP2, sink, 1), (os.POSIX_SPAWN_DUP2, NOWHERE, 2)]
    return os.posix_spawnp(command[0], tuple(command), environment(), file_actions=streams, setpgroup=0,
                           setsigdef=[signal.SIGPIPE])


def run_within(command: Command, limit: float, piped: Path | None = None) -> float:
    """Returns the wall time: at least `limit` if the command was stopped there, and infinity if it failed.

    `cat` writes the file `piped` to its standard input.
    """
    source, sink = os.pipe()
    start = time.perf_counter()
    feeder = piped and spawn(["cat", piped], NOWHERE, sink)
    process = spawn(command, source if piped else NOWHERE, NOWHERE)
    os.close(source)
    os.close(sink)
    ending = os.pidfd_open(process)
    if not select.select([ending], [], [], limit)[0]:
        os.killpg(process, signal.SIGKILL)
    seconds = time.perf_counter() - start
    os.close(ending)
    status = os.waitpid(process, 0)[1]
    if feeder:
        os.waitpid(feeder, 0)
    return seconds if status == 0 or seconds >= limit else math.inf
