"""`--via counters` and `--full` beside Nsight Compute, for gpu.py."""

import csv
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from run import WARPSIGHT, Figure, measure

NCU_NAMES = {
    "sm.ipc": "sm__inst_executed.avg",
    "occupancy.achieved_pct": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "sm.active_cycles": "sm__cycles_active.avg",
    "dram.bytes": "dram__bytes.sum",
}
MOST_PERCENT_APART = 5
SHORT_KERNEL_NS = 10_000
PAST_L2_BYTES = 120e6


def ncu_readings(program: Path) -> dict[tuple[str, str], float]:
    """They fit in one pass. ncu prints IPC to two decimals, so that is worked out from its parts."""
    log = program.with_suffix(".csv")
    conditions = ("--cache-control", "none", "--clock-control", "none")
    output = ("--csv", "--print-units", "base", "--log-file", str(log))
    measure("ncu", *conditions, *output, "--metrics", ",".join(NCU_NAMES.values()), program)
    rows = csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"'))
    ours = {name: metric for metric, name in NCU_NAMES.items()}
    readings = {
        (row["Kernel Name"], ours[row["Metric Name"]]): float(row["Metric Value"].replace(",", ""))
        for row in rows
    }
    for kernel in {kernel for kernel, _ in readings}:
        readings[kernel, "sm.ipc"] /= readings[kernel, "sm.active_cycles"]
    return readings


def errors(title: str, profile: Path, theirs: dict[tuple[str, str], float]) -> Iterator[Figure]:
    """A null counts as 0, and so misses."""
    kernels = json.loads(measure(WARPSIGHT, "report", "--json", profile).stdout)["kernels"]
    for metric in NCU_NAMES:
        pairs = [
            (kernel["name"], kernel["metrics"][metric]["value"] or 0, theirs[kernel["name"], metric])
            for kernel in kernels
            if kernel["metrics"]["time.duration_ns"]["value"] > SHORT_KERNEL_NS
        ]
        found = sorted(
            (100 * abs(ours / other - 1), name)
            for name, ours, other in pairs
            if metric != "dram.bytes" or other > PAST_L2_BYTES
        )
        within = sum(error <= MOST_PERCENT_APART for error, _ in found)
        error, name = found[-1]
        detail = f"at worst, in {name}; {within} of {len(found)} agree"
        yield Figure(f"{title}: {metric} against ncu", error, "%", MOST_PERCENT_APART, detail=detail)


def counters_against_ncu(folder: Path) -> Iterator[Figure]:
    """`doctor` goes first, so that no run pays for a trial."""
    if not shutil.which("ncu") or "counters: works" not in measure(WARPSIGHT, "doctor").stdout:
        print(
            "counters are not compared: that takes ncu on PATH, and `warpsight doctor` to find that they work"
        )
        return
    program, profile = folder / "bottlenecks", folder / "counters.db"
    for our_options, their_options, bar in (
        (["--full"], ["--set", "full"], 0.25),
        (["--via", "counters"], [], 0.5),
    ):
        ours = measure(WARPSIGHT, "run", *our_options, "-o", profile, program).seconds
        theirs = measure("ncu", *their_options, program).seconds
        title = " ".join([*our_options, "against ncu", *their_options])
        yield Figure(title, ours / theirs, "x", bar, detail=f"{ours:.2f} s against {theirs:.2f} s")
    readings = ncu_readings(program)
    yield from errors("usual set", profile, readings)
    measure(WARPSIGHT, "run", "--via", "counters", "--metrics", ",".join(NCU_NAMES), "-o", profile, program)
    yield from errors("one pass", profile, readings)
