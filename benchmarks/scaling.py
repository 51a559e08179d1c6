"""How time and memory grow with the number of dies, and with the size of a map. Needs no GPU.

    python -m benchmarks.scaling dies 100 1000 --folder /tmp/scaling
    python -m benchmarks.scaling map 1024 10240
    python -m benchmarks.scaling pairs 100 1000

Set OMP_NUM_THREADS=1 first, so that CPU time is not spent spinning.
Each line of output is one JSON object. The dies are synthetic, and never enter results/.
"""

import argparse
import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from l2atlas.config import load_config
from l2atlas.errors import InputError
from l2atlas.experiments.die_identity.grouping import Fleet
from l2atlas.models.identity.fingerprint import Fingerprint
from l2atlas.models.slices.slice_map import reduce_to_slices
from tests.planted import partitioned_die
from tests.project import FINISHED_JOB, Project
from tests.stored_maps import save_map

SMALL = {"sms": 24, "slices": 12}


def timed(command, **options):
    """Wall time, the CPU time of all descendants, the peak of the largest, and the output."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode:
        sys.exit(text)
    return {
        "wall_s": round(time.monotonic() - started, 1),
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mib": round(usage.ru_maxrss / 1024),
    }, text


def fleet(count, folder):
    project = Project(folder / f"dies-{count}")

    def add_die(number):
        die = partitioned_die(**SMALL, seed=number)
        save_map(project.folder / "results" / "raw", die, number, lines=192, reps=2)

    def run(step):
        command = [sys.executable, "-m", "l2atlas", "run", "--cores", "1", "all"]
        command += ["--config", "experiments=map"]
        cost, log = timed(command, cwd=project.folder, env=project.environment())
        jobs = Counter(FINISHED_JOB.findall(log))
        report({"dies": count, "step": step, "fits": jobs["analyse_map"]} | cost)

    for number in range(count):
        add_die(number)
    run("first run")
    run("no change")
    add_die(count)
    run("one die added")


def large_map(lines, folder):
    """`l2atlas analyze` on an observation, and on the same map as CSV."""
    # In another process, or its memory would count as the peak of each command after it.
    subprocess.run([sys.executable, "-m", "benchmarks.scaling_map", str(lines), folder], check=True)
    for path in sorted(folder.glob(f"map-{lines}.*")):
        cost, text = timed([sys.executable, "-m", "l2atlas", "analyze", "--json", path])
        size = {"file": path.suffix[1:], "file_mib": round(path.stat().st_size / 2**20, 1)}
        report({"lines": lines, "slices": json.loads(text)["slices"]} | size | cost)


def distinct_dies():
    for seed in itertools.count():
        # Two planted slices can fall so close together that the map is refused.
        with suppress(InputError):
            latency, _ = partitioned_die(132, 80, seed).measure(512, reps=2)
            yield Fingerprint.of(reduce_to_slices(latency))


def pairs(count, folder):
    """Sorting dies of an H100's shape by floor plan, and what comparing every pair would cost."""
    settings = load_config().die_identity.analysis
    fingerprints = list(itertools.islice(distinct_dies(), count))
    dies = Fleet(fingerprints, settings)
    started = time.process_time()
    plans, compared = dies.group(range(count))
    seconds = time.process_time() - started
    all_pairs = count * (count - 1) // 2
    report(
        {
            "dies": count,
            "floor_plans": len(set(plans)),
            "comparisons": len(compared),
            "cpu_s": round(seconds, 1),
            "peak_mib": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
            "all_pairs": all_pairs,
            "all_pairs_cpu_s_extrapolated": round(seconds / len(compared) * all_pairs),
        }
    )


def report(row):
    print(json.dumps(row), flush=True)


BENCHMARKS = {"dies": fleet, "map": large_map, "pairs": pairs}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=list(BENCHMARKS))
    parser.add_argument("sizes", type=int, nargs="+", help="numbers of dies, or of lines")
    parser.add_argument("--folder", type=Path, help="keep the files here, to look at the figures")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size in args.sizes:
            BENCHMARKS[args.what](size, args.folder or Path(scratch))


if __name__ == "__main__":
    main()
