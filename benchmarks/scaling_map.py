"""Write a synthetic map of an H100's shape, as an observation and as CSV: `LINES FOLDER`."""

import sys
from pathlib import Path

from tests.planted import partitioned_die
from tests.stored_maps import map_table, save_map


def main():
    lines, folder = int(sys.argv[1]), Path(sys.argv[2])
    die = partitioned_die(sms=132, slices=80)
    save_map(folder, die, 0, lines=lines, reps=3).rename(folder / f"map-{lines}.parquet")
    map_table(die.measure(lines, reps=3)[0]).to_csv(folder / f"map-{lines}.csv", index=False)


if __name__ == "__main__":
    main()
