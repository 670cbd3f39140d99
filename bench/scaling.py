"""How time and memory grow from a recording of 1 GB to one of 10 GB. It needs 11 GB of disk, so it is optional."""
import os
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

from harness import FOLDER, Run, print_row, start_table
from matrix_inputs import FLAT, Form, Input, Size
from measure import Command, Cost, peak_megabytes, run_quietly
from repeated import FINISHED_ROUND, RECORD_EXIT, RECORD_SAMPLE, TIME_OFFSET, kind_of, split_records

NAME = "scaling"
SIZES = (10**9, 10**10)
MOST_TIME_GROWTH, MOST_MEMORY_GROWTH, MOST_MEGABYTES = 12, 2, 1000
ROUNDS = 7
PIPE_HEADER_SIZE = 16
ROUND_SAMPLES = 10_000
EPOCH_OFFSET = TIME_OFFSET + 6  # the top two bytes of the time, which count periods of 78 hours


def write_repeated(source: Path, size: int, output: IO[bytes]) -> None:
    """Writes a piped recording whose samples have one size, and then those again and again with later times."""
    file = source.read_bytes()
    records = [record for record in split_records(file[PIPE_HEADER_SIZE:]) if kind_of(record) != RECORD_EXIT]
    samples = [record for record in records if kind_of(record) == RECORD_SAMPLE]
    rounds = [bytearray().join(samples[at:at + ROUND_SAMPLES]) for at in range(0, len(samples), ROUND_SAMPLES)]
    stride = len(samples[0])
    epoch, = struct.unpack_from("<H", samples[-1], EPOCH_OFFSET)
    written = output.write(file[:PIPE_HEADER_SIZE] + b"".join(records))
    while written < size:
        epoch += 1
        for data in rounds:
            for at, byte in enumerate(struct.pack("<H", epoch), EPOCH_OFFSET):
                data[at::stride] = bytes([byte]) * (len(data) // stride)
            written += output.write(data) + output.write(FINISHED_ROUND)


def costs_from_files(report: Command, source: Path) -> list[Cost]:
    """The sizes take turns, to meet the same noise. The first rounds may still fill the page cache."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        commands = [[*report, Path(folder, str(size))] for size in SIZES]
        for size, command in zip(SIZES, commands):
            with open(command[-1], "wb") as file:
                write_repeated(source, size, file)
                os.fsync(file.fileno())  # or the kernel would be writing it while it is timed
        megabytes = [peak_megabytes(command) for command in commands]
        times = zip(*([run_quietly(command) for command in commands] for _ in range(ROUNDS)))
        return [Cost(statistics.median(seconds), peak) for seconds, peak in zip(times, megabytes)]


def cost_from_pipe(report: Command, source: Path, size: int) -> Cost:
    with tempfile.NamedTemporaryFile("r") as memory:
        start = time.perf_counter()
        with subprocess.Popen(["time", "--format=%M", f"--output={memory.name}", *report, "-"],
                              stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            assert process.stdin
            write_repeated(source, size, process.stdin)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return Cost(time.perf_counter() - start, int(memory.read()) / 1024)


def run_scaling(run: Run) -> list[str]:
    if run.only != NAME:
        return []
    source = Input(FLAT, Size.LARGE, Form.PIPE)
    source.make()
    start_table(["report, flat", *(f"{size // 10**9} GB" for size in SIZES), f"time (target {MOST_TIME_GROWTH}x)",
                 f"memory (target {MOST_MEMORY_GROWTH}x, and {MOST_MEGABYTES} MB)"])
    report = [run.bough, "report", "--stdio", "-i"]
    piped = [cost_from_pipe(report, source.path, size) for size in SIZES]
    for form, costs in (Form.PIPE, piped), (Form.FILE, costs_from_files(report, source.path)):
        small, large = costs
        print_row([form.value, *(f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB" for cost in costs),
                   f"{large.seconds / small.seconds:.1f}x", f"{large.megabytes / small.megabytes:.2f}x"])
    return []
