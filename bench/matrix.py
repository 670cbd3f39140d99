"""Every reading command on every kind, size and form of recording, beside perf and beside a floor."""
import math
import re
import statistics
import subprocess
import time
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, product
from pathlib import Path

from harness import Run, print_row, start_table
from matrix_inputs import (BRANCH, CORESIGHT, DWARF, FLAT, JIT, KINDS, MANY_THREADS, PROCESSES, Form, Input,
                           Kind, Size)
from measure import run_within

NAME = "matrix"
LEAST_SPEED_UP = 5
MOST_OVER_FLOOR = 1.5
WORST_SHOWN = 25

SECONDS_TO_FILL = 0.05
MOST_RUNS = 9
LONGEST_SECONDS = 60
CLOSE_MARGIN = 1.3  # a cell that does not pass by this much is timed again, with more care
SECONDS_FOR_CLOSE = 0.5
FEWEST_ROUNDS = 3
PERF_LIMIT = 10  # perf is stopped at this many times the slowest cell that it is the peer of

Words = tuple[str, ...]
STACKS = (JIT, PROCESSES, MANY_THREADS, DWARF)
SCRIPT = ("script",)
BRANCH_SCRIPT = ("script", "-F", "ip,brstack")


@dataclass(frozen=True)
class Job:
    """The words may hold {input}, {symbol} and {binary}. Without {input}, `-i` gives the recording."""
    name: str
    words: Words
    peer: Words = ()  # perf's words, if they are others
    kinds: tuple[Kind, ...] = tuple(KINDS)
    forms: tuple[Form, ...] = tuple(Form)
    reads_samples: bool = True
    reads_records: bool = True


def export(name: str) -> Job:
    return Job(name, ("export", "--format", name), SCRIPT)


def compiler_export(name: str) -> Job:
    return Job(name, ("export", "--format", name, "--binary", "{binary}"), BRANCH_SCRIPT, (BRANCH,))


FILES = (Form.FILE, Form.COMPRESSED)
JOBS = [
    Job("report", ("report", "--stdio")),
    Job("report --no-children", ("report", "--stdio", "--no-children", "-g", "folded"), kinds=STACKS),
    Job("report --no-inline", ("report", "--stdio", "--no-inline"), kinds=(DWARF,)),
    Job("report --sort", ("report", "--stdio", "--sort", "pid,dso", "-g", "none")),
    Job("report srcline", ("report", "--stdio", "--sort", "srcline", "--no-children", "-g", "none"),
        kinds=(MANY_THREADS,)),
    Job("report --branch-history", ("report", "--stdio", "--branch-history"), kinds=(CORESIGHT,)),
    Job("report --stats", ("report", "--stats"), reads_samples=False),
    Job("script", SCRIPT),
    Job("script brstack", BRANCH_SCRIPT, kinds=(BRANCH, CORESIGHT)),
    Job("annotate", ("annotate", "--stdio", "-s", "{symbol}"), kinds=(FLAT, *STACKS, BRANCH)),
    Job("diff", ("diff", "{input}", "{input}"), kinds=tuple(kind for kind in KINDS if kind != CORESIGHT), forms=FILES),
    Job("inject", ("inject", "-o", "-"), SCRIPT, (CORESIGHT,)),  # `perf inject` has no --symfs
    Job("evlist", ("evlist",), reads_samples=False, reads_records=False),
    Job("buildid-list", ("buildid-list",), forms=FILES, reads_samples=False, reads_records=False),
    Job("buildid-list --with-hits", ("buildid-list", "--with-hits"), reads_samples=False),
    Job("archive", ("archive", "-o", "-"), ("archive", "{input}"), tuple(kind for kind in KINDS if kind != CORESIGHT),
        FILES),
    *map(export, ["folded", "svg", "html", "pprof", "firefox", "json"]),
    *map(compiler_export, ["bolt", "llvm", "gcov"]),
]


@cache
def hottest_symbol(bough: str, path: Path) -> str:
    """The hottest function of user space that has a plain name, which no JIT's has."""
    report = subprocess.run([bough, "report", "--stdio", "-q", "--no-children", "--no-branch-stack", "--no-inline",
                             "-g", "none", "--sort", "sym", "-i", path], capture_output=True, text=True, check=True)
    match = re.search(r"\[\.\] ([A-Za-z_]\w*(::\w+)*) *$", report.stdout, re.MULTILINE)
    return match[1] if match else ""


@dataclass(frozen=True)
class Timed:
    command: Words
    piped: Path | None

    def once(self, limit: float = LONGEST_SECONDS) -> float:
        return run_within(self.command, limit, self.piped)

    def briefly(self, limit: float = LONGEST_SECONDS) -> float:
        times = [self.once(limit)]
        while sum(times) < SECONDS_TO_FILL and len(times) < MOST_RUNS:
            times.append(self.once(limit))
        return statistics.median(times)


def time_in_turns(commands: set[Timed]) -> dict[Timed, float]:
    """They take turns, to meet the same noise."""
    times: dict[Timed, list[float]] = {command: [] for command in commands}
    end = time.perf_counter() + SECONDS_FOR_CLOSE
    for rounds in count(1):
        for command in commands:
            times[command].append(command.once())
        if rounds >= FEWEST_ROUNDS and time.perf_counter() > end:
            break
    return {command: statistics.median(times[command]) for command in commands}


@dataclass(frozen=True)
class Cell:
    job: Job
    input: Input

    @property
    def name(self) -> str:
        return f"{self.job.name} {self.input.kind.name} {self.input.size.value} {self.input.form.value}"

    @property
    def piped(self) -> Path | None:
        return self.input.path if self.input.form == Form.PIPE else None

    def is_chosen(self, choices: list[str]) -> bool:
        words = {word.lstrip("-") for word in self.name.split()}
        return (self.input.kind in self.job.kinds and self.input.form in self.job.forms and self.input.is_possible()
                and all(words & set(choice.split(",")) for choice in choices))

    def arguments(self, words: Words, bough: str) -> Words:
        path = self.input.path
        symbol = hottest_symbol(bough, path) if "{symbol}" in words else ""
        whole = (*words, *(self.input.kind.reading if self.job.reads_samples else ()),
                 *(() if "{input}" in words else ("-i", "{input}")))
        binary = self.input.script.partition(" ")[0]
        return tuple(word.format(input="-" if self.piped else path, symbol=symbol, binary=binary) for word in whole)

    def ours(self, bough: str) -> Timed:
        return Timed((bough, *self.arguments(self.job.words, bough)), self.piped)

    def peers(self, run: Run) -> tuple[Timed, ...]:
        """perf reports nothing from a piped trace, so it gets the file."""
        cell = replace(self, input=replace(self.input, form=Form.FILE)) if self.input.kind == CORESIGHT else self
        words = cell.arguments(self.job.peer or self.job.words, run.bough)
        return tuple(Timed((perf, *words), cell.piped) for perf in run.perfs)

    @property
    def floor(self) -> Timed:
        """The serial step that no reader can do without."""
        if not self.job.reads_records:
            return Timed(("true",), self.piped)
        if self.input.form == Form.COMPRESSED:
            return Timed(("zstd", "-dc", str(self.input.path.with_suffix(".zst"))), None)
        return Timed(("cat", "-" if self.piped else str(self.input.path)), self.piped)


@dataclass(frozen=True)
class Result:
    cell: Cell
    ours: float
    theirs: float  # infinite if no perf can do it
    stopped: bool  # perf would have taken longer
    floor: float

    @property
    def margin(self) -> float:
        """At least 1 for a cell that passes."""
        return max(self.theirs / LEAST_SPEED_UP, self.floor * MOST_OVER_FLOOR) / self.ours

    def __str__(self) -> str:
        if math.isinf(self.ours):
            return "**fails**"
        if math.isinf(self.theirs):
            return "n/a"
        ratio = self.theirs / self.ours
        text = f"{'>' * self.stopped}{math.floor(ratio) if ratio >= LEAST_SPEED_UP else math.floor(ratio * 10) / 10}"
        return text if ratio >= LEAST_SPEED_UP else f"{text}f" if self.margin >= 1 else f"**{text}**"


def fastest(peers: tuple[Timed, ...], limit: float) -> tuple[Timed, float]:
    times: dict[Timed, float] = {}
    for peer in peers:
        times[peer] = peer.briefly(min([limit, *times.values()]))
    return min(times.items(), key=lambda item: item[1])


def measure_group(bough: str, cells: list[Cell], peers: tuple[Timed, ...]) -> list[Result]:
    """Cells that have the same peers share one measurement of them."""
    times = {timed: timed.briefly() for timed in {timed for cell in cells for timed in (cell.ours(bough), cell.floor)}}
    limit = PERF_LIMIT * max(filter(math.isfinite, (times[cell.ours(bough)] for cell in cells)), default=0.01)
    peer, theirs = fastest(peers, limit)
    results = {cell: Result(cell, times[cell.ours(bough)], theirs, theirs >= limit, times[cell.floor])
               for cell in cells}
    close = [cell for cell in cells if results[cell].margin < CLOSE_MARGIN]
    if close:
        times = time_in_turns({peer, *(timed for cell in close for timed in (cell.ours(bough), cell.floor))})
        results |= {cell: Result(cell, times[cell.ours(bough)], times[peer], False, times[cell.floor])
                    for cell in close}
    return list(results.values())


def measure_cells(run: Run, cells: list[Cell]) -> list[Result]:
    for recording in dict.fromkeys(cell.input for cell in cells):
        recording.make()
        recording.path.read_bytes()  # for the page cache
    groups: dict[tuple[Timed, ...], list[Cell]] = {}
    for cell in cells:
        if "" not in cell.ours(run.bough).command:  # a tiny recording may have no function to annotate
            groups.setdefault(cell.peers(run), []).append(cell)
    return [result for peers, group in groups.items() for result in measure_group(run.bough, group, peers)]


def print_table(size: Size, results: list[Result]) -> None:
    texts = {result.cell: str(result) for result in results if result.cell.input.size == size}
    kinds = [kind for kind in KINDS if any(cell.input.kind == kind for cell in texts)]
    if kinds:
        start_table([f"{size.value}: {' / '.join(form.value for form in Form)}", *(kind.name for kind in kinds)])
    for job in JOBS:
        groups = [[texts.get(Cell(job, Input(kind, size, form)), "") for form in Form] for kind in kinds]
        if any(map(any, groups)):
            print_row([job.name, *(" / ".join(text or "-" for text in group) if any(group) else ""
                                   for group in groups)])


def print_worst(results: list[Result]) -> None:
    compared = [result for result in results if math.isfinite(result.theirs)]
    print(f"\n{sum(result.margin >= 1 for result in compared)} of {len(compared)} cells pass; "
          f"no perf can run {len(results) - len(compared)} more.")
    start_table(["the worst cells", "Bough, ms", "perf, ms", "speed-up", "floor, ms"])
    for result in sorted(compared, key=lambda result: result.margin)[:WORST_SHOWN]:
        print_row([result.cell.name, f"{result.ours * 1000:.1f}", f"{result.theirs * 1000:.1f}", str(result),
                   f"{result.floor * 1000:.1f}"])


def run_matrix(run: Run) -> list[str]:
    if run.only not in NAME:
        return []
    results = []
    for kind, size in product(KINDS, Size):
        cells = (Cell(job, Input(kind, size, form)) for form, job in product(Form, JOBS))
        results += measure_cells(run, [cell for cell in cells if cell.is_chosen(run.cells)])
    for size in Size:
        print_table(size, results)
    print_worst(results)
    return [result.cell.name for result in results if math.isinf(result.ours)]
