"""Train the example model with XGBoost, on made-up packets of four kinds of traffic.

Writes model.json, and rows.csv with new packets and XGBoost's own label for each.
"""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import xgboost

FEATURES = ["length", "src_port", "dst_port", "protocol", "tcp_flags"]
# For classes 0 to 3 (web, DNS, media, scan): lengths, server ports, protocols and TCP flags.
KINDS = [
    ((40, 1500), [80, 443, 443, 8080], [6], [0x02, 0x10, 0x10, 0x10, 0x18, 0x18, 0x11]),
    ((55, 300), [53, 53, 5353, 443], [17], [0]),
    ((180, 1350), [443, 3478, 5004, 8801], [17], [0]),
    ((40, 60), [22, 23, 80, 443, 445, 3389, 8080], [6], [0x02, 0x02, 0x02, 0x01, 0x29]),
]


def packets(
    random: np.random.Generator, count: int
) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
    labels = random.integers(len(KINDS), size=count)
    rows = []
    for label in labels:
        lengths, servers, protocols, flags = KINDS[label]
        ports = [random.integers(32768, 61000), random.choice(servers)]
        if label != 3 and random.random() < 0.5:
            ports.reverse()
        length = lengths[0] + int((lengths[1] - lengths[0]) * random.beta(0.5, 0.8))
        rows.append([length, *ports, random.choice(protocols), random.choice(flags)])
    return np.array(rows), labels


def main() -> None:
    here = Path(__file__).parent
    random = np.random.default_rng(1)
    rows, labels = packets(random, 4000)
    model = xgboost.train(
        {"objective": "multi:softmax", "num_class": len(KINDS), "max_depth": 3, "eta": 0.8},
        xgboost.DMatrix(rows, labels, feature_names=FEATURES),
        num_boost_round=3,
    )
    model.save_model(here / "model.json")

    rows, _ = packets(random, 200)
    predicted = model.predict(xgboost.DMatrix(rows, feature_names=FEATURES))
    table = np.column_stack([rows, predicted])
    header = ",".join([*FEATURES, "xgboost"])
    np.savetxt(here / "rows.csv", table, "%d", ",", header=header, comments="")


if __name__ == "__main__":
    main()
