"""Time the command line on a file as large as the largest public one, and on ten times it.

python benchmarks/reading.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from riskbook import bart

COMMAND = [sys.executable, "-m", "riskbook.cli"]


def seconds(*arguments: object) -> float:
    """The median of five runs, each in a new process."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    print(f"--help: {seconds('--help'):.2f} s")
    if bart.datasets.available("frey2017"):
        (file,) = bart.datasets.fetch("frey2017")
        print(f"summary of frey2017, 45,119 rows: {seconds('bart', 'summary', file):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        for people in (1_507, 15_070):
            data = bart.simulate("eu", people, seed=1).iloc[:, :4]
            data = data.assign(block=(data["balloon"] - 1) // 10, payoff=data["pumps"])
            data.to_csv(file := Path(folder, "all.csv"), index=False)
            print(f"summary of {len(data):,} rows: {seconds('bart', 'summary', file):.2f} s")
        (each := Path(folder, "each")).mkdir()
        for who, rows in data[: 1_507 * 30].groupby("participant"):
            rows.to_csv(each / f"{who}.csv", index=False)
        print(f"summary of 1,507 files: {seconds('bart', 'summary', each):.2f} s")


if __name__ == "__main__":
    main()
