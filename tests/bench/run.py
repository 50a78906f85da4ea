"""Builds the peers, runs them in turn with weir, prints the medians and saves the samples."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import TypedDict

from experiments import Experiment, Round, Run, Sample, experiments
from table import PROGRAMS, READS_TEXT

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
RUNS_A_PROCESS = 3
SECONDS_A_PROCESS = 120
SKIP_STATUS = 77

# It ends by itself if this process is killed.
BUSY_LOOP = f"import os\nprint(flush=True)\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"


class Results(TypedDict):
    machine: str
    versions: dict[str, str]  # by program
    rounds: dict[str, list[Round]]  # by experiment


class Failure(Exception):
    """A program failed or gave a wrong result, so that none of its experiment counts."""


def parse(output: str, run: Run) -> Sample:
    """The median of each field of the run's lines, all of which must have its checksum."""
    fields: dict[str, list[float]] = {}
    for words in map(str.split, output.splitlines()):
        if words[:2] != [run.workload, run.variant]:
            continue
        if words[3:4] != [str(run.checksum)]:
            raise Failure(f"the checksum should be {run.checksum}: {' '.join(words)}")
        for field in f"time={words[2]}", *words[4:]:
            name, _, value = field.partition("=")
            fields.setdefault(name, []).append(float(value))
    if not fields:
        raise Failure(f"{run.variant} printed no result")
    return {name: median(samples) for name, samples in fields.items()}


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    command = [sys.executable, "-S", "-c", BUSY_LOOP]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(count)]
    try:
        for process in processes:
            assert process.stdout
            process.stdout.readline()
        yield
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def copy_changed(source: Path, destination: Path) -> None:
    """By content, so that checkouts can share one build of the peers."""
    for file in filter(Path.is_file, source.rglob("*")):
        copy = destination / file.relative_to(source)
        if not copy.exists() or copy.read_bytes() != file.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Bench:
    def __init__(self, build: Path, peers: Path) -> None:
        self.peers = peers
        self.versions: dict[str, str] = {}  # of the programs that can run
        self.environment = os.environ | {
            "SOURCE": str(HERE.parent.parent),
            "BUILD": str(build),
            "PEERS": str(peers),
            "TEXT": str(peers / "text"),
        }

    def shell(
        self, command: str, timeout: float | None = None, scale: int = 1
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            shell=True,
            check=False,
            env=self.environment
            | {"SCALE": str(scale), "REPS": str(max(RUNS_A_PROCESS // scale, 1))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
        )

    def build(self, name: str) -> None:
        built = self.shell(PROGRAMS[name].build)
        if built.returncode == 0:
            version = self.shell(PROGRAMS[name].version).stdout
            self.versions[name] = " ".join(version.split()).rstrip(",")
            return
        log = self.peers / f"{name}.log"
        log.write_text(built.stdout + built.stderr)
        cause = re.search(r".*(error|not found|No such).*", log.read_text(), re.IGNORECASE)
        note(f"Skipping {name}, which does not build: {cause[0] if cause else ''} (see {log})")

    def prepare(self, runs: list[Run]) -> None:
        programs = dict.fromkeys(run.program for run in runs)
        note(f"Bringing up to date in {self.peers}: {' '.join(programs)}")
        copy_changed(HERE / "peers", self.peers)
        for name in programs:
            self.build(name)
        if any(run.workload in READS_TEXT for run in runs):
            write = f'{PROGRAMS["weir"].command} text >"$TEXT.new" && mv "$TEXT.new" "$TEXT"'
            # Counting its lines brings it into the page cache.
            self.shell(f'test -f "$TEXT" || {{ {write}; }} && wc -l "$TEXT"').check_returncode()

    def sample(self, run: Run) -> Sample | None:
        if run.program not in self.versions:
            return None
        command = f"exec {PROGRAMS[run.program].command} {run.workload} {run.variant}"
        with busy_processes(2 * CORES if run.crowded else 0):
            ended = self.shell(command, SECONDS_A_PROCESS, run.scale)
        if ended.returncode in (SKIP_STATUS, 127):  # the shell's "not found"
            note(f"Skipping {run.program}: {ended.stderr.strip()}")
            del self.versions[run.program]
            return None
        if ended.returncode != 0:
            raise Failure(f"{run.variant} ended with {ended.returncode}: {ended.stderr.strip()}")
        return parse(ended.stdout, run)

    def measure(self, experiment: Experiment, count: int) -> list[Round]:
        """Every other round is backwards, so that no run always follows the same one."""
        turns, rounds = list(experiment.runs.items()), []
        for _ in range(count):
            rounds.append({label: got for label, run in turns if (got := self.sample(run))})
            turns.reverse()
        return rounds


def describe_machine(compiler: str, flags: str) -> str:
    def first(pattern: str, text: str) -> str:
        found = re.search(pattern, text, re.MULTILINE)
        return found[1] if found else "unknown"

    cpus = Path("/proc/cpuinfo").read_text()
    name, family, model = (
        first(rf"^{f}\s*: (.*)", cpus) for f in ("model name", "cpu family", "model")
    )
    system = first(r'^PRETTY_NAME="(.*)"', Path("/etc/os-release").read_text())
    version = first(r"(.+)", subprocess.getoutput(f"{compiler} --version"))
    return (
        f"{CORES} {'virtual ' if ' hypervisor' in cpus else ''}CPUs of {name}"
        f" (family {family}, model {model}), {system}."
        f" weir is the shared library, built by {version} with `{flags.strip()}`."
    )


def load(path: Path, machine: str) -> Results:
    """A narrow run adds to the results that are saved, if they are of the same machine and build."""
    if path.exists():
        saved: Results = json.loads(path.read_text())
        if saved["machine"] == machine:
            return saved
    return Results(machine=machine, versions={}, rounds={})


def select(known: dict[str, Experiment], words: list[str]) -> dict[str, Experiment]:
    """`busy` stands for every `busy/NAME`."""
    groups = dict.fromkeys(name.partition("/")[0] for name in known)
    for word in words:
        if word not in known and word not in groups:
            sys.exit(f"No workload '{word}'. There are: {' '.join(groups)}")
    wanted = words or groups
    return {n: e for n, e in known.items() if n in wanted or n.partition("/")[0] in wanted}


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="all, if none is named")
    parser.add_argument("--build", type=Path, required=True, help="weir's build directory")
    parser.add_argument("--peers", type=Path, required=True, help="where to build the peers")
    parser.add_argument("--results", type=Path, required=True, help="the file of samples")
    parser.add_argument("--rounds", type=int, default=3, help="0 only builds")
    parser.add_argument("--targets-only", action="store_true", help="leave out the other peers")
    parser.add_argument("--compiler", default="cc", help="which built weir, for the record")
    parser.add_argument("--flags", default="", help="likewise")
    return parser.parse_args(argv)


def main(argv: list[str]) -> int:
    options = parse_arguments(argv)
    chosen = select(experiments(options.targets_only), options.workloads)
    bench = Bench(options.build.resolve(), options.peers.resolve())
    bench.prepare([run for experiment in chosen.values() for run in experiment.runs.values()])
    if options.rounds < 1:
        return 0

    results = load(options.results, describe_machine(options.compiler, options.flags))
    options.results.parent.mkdir(parents=True, exist_ok=True)
    print(results["machine"])
    status, table = 0, None
    for name, experiment in chosen.items():
        if table != experiment.table:
            table = experiment.table
            print(f"\n{table.head()}", flush=True)
        try:
            results["rounds"][name] = rounds = bench.measure(experiment, options.rounds)
            print(*map(experiment.table.line, experiment.lines(rounds)), sep="\n", flush=True)
        except (Failure, subprocess.TimeoutExpired) as failure:
            note(f"FAILED: {name}: {failure}")
            results["rounds"].pop(name, None)
            status = 1
        results["versions"] |= bench.versions
        options.results.write_text(json.dumps(results, indent=1))
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
