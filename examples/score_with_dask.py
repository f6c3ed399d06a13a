"""Labels every packet in a folder of captures, on a Dask cluster, and prints the counts as CSV.

    python3 examples/score_with_dask.py model.json captures [--scheduler tcp://HOST:8786]

With no scheduler it starts workers on this machine. Workers elsewhere need innet, and the folder
at the same path. They do not need the model's file, or the library that trained it.
"""

import argparse
import sys
from pathlib import Path

import innet
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster


def count_labels(capture: Path, model: innet.Model) -> "pd.Series[int]":
    labels = np.ma.compressed(model.predict(capture))  # Some packets, such as ARP, have none.
    return pd.Series(labels).value_counts()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scheduler", help="the address of a running cluster")
    arguments = parser.parse_args()
    model = innet.load(arguments.model)
    folder = arguments.folder.resolve()
    captures = sorted(folder.rglob("*.pcap*"))

    with Client(arguments.scheduler or LocalCluster(dashboard_address=None)) as client:
        # Each worker unpickles the model once, and so makes its tables once.
        shared = client.scatter(model, broadcast=True)
        counts = client.gather(client.map(count_labels, captures, model=shared))

    names = pd.Index([capture.relative_to(folder) for capture in captures], name="capture")
    table = pd.DataFrame(counts, index=names, columns=model.classes_)
    table.fillna(0).astype(int).to_csv(sys.stdout)


if __name__ == "__main__":
    main()
