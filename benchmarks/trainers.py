"""Each trainer's test score beside a library's, and the time that trees take on one thread."""

import csv
import ctypes
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from cases import BUILD, SHARED, require_shared
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

Array = NDArray[Any]
Predict = Callable[[Array], Array]


class Settings(ctypes.Structure):
    _fields_ = [
        ("kind", ctypes.c_char_p),
        *((name, ctypes.c_size_t) for name in ("size", "depth", "leaves")),
        *((name, ctypes.c_bool) for name in ("entropy", "balanced", "standard")),
    ]


@dataclass
class Data:
    name: str
    rows: Array
    labels: Array
    test_rows: Array
    test_labels: Array


def load(name: str, label: str) -> Data:
    rows, labels = [], []
    for part in ("train", "test"):
        with (SHARED / "data" / f"{name}-{part}.csv").open() as file:
            header, *records = csv.reader(file)
        cells = np.array(records)
        numeric = [column not in ("label", "device", "group") for column in header]
        rows.append(np.ascontiguousarray(cells[:, numeric].astype(np.float32), np.float64))
        labels.append(cells[:, header.index(label)])
    codes = np.unique(np.concatenate(labels), return_inverse=True)[1].astype(np.uint32)
    train, test = np.split(codes, [len(rows[0])])
    return Data(name if label == "label" else f"{name} {label}", rows[0], train, rows[1], test)


class Innet:
    def __init__(self, settings: Settings, seed: int, rows: Array, labels: Array) -> None:
        self.library = ctypes.CDLL(str(BUILD / "libtrain_bridge.so"))
        self.library.train_fit.restype = ctypes.c_void_p
        self.outputs = settings.size if settings.kind in (b"pca", b"autoencoder") else 1
        seconds = ctypes.c_double()
        arguments = [ctypes.byref(settings), ctypes.c_uint64(seed), rows.ctypes, labels.ctypes]
        arguments += [*map(ctypes.c_ssize_t, rows.shape), ctypes.byref(seconds)]
        self.model = ctypes.c_void_p(self.library.train_fit(*arguments))
        self.seconds = seconds.value

    def __call__(self, rows: Array) -> Array:
        out = np.empty((len(rows), self.outputs))
        self.library.train_predict(self.model, rows.ctypes, ctypes.c_size_t(len(rows)), out.ctypes)
        return out[:, 0].astype(int) if self.outputs == 1 else out

    def __del__(self) -> None:
        self.library.train_free(self.model)


def counterpart(own: Settings, seed: int) -> Any:
    cart = {
        "max_depth": own.depth or None,
        "max_leaf_nodes": own.leaves or None,
        "criterion": "entropy" if own.entropy else "gini",
        "class_weight": "balanced" if own.balanced else None,
    }
    return {
        "tree": DecisionTreeClassifier(**cart, random_state=seed),
        "forest": RandomForestClassifier(own.size, **cart, random_state=seed),
        "boost": LGBMClassifier(
            n_estimators=own.size, reg_lambda=1, random_state=seed, n_jobs=1, verbose=-1
        ),
        "isolation": IsolationForest(n_estimators=own.size, random_state=seed),
        "svm": LinearSVC(),
        "bayes": GaussianNB(),
        "bernoulli": BernoulliNB(),
        "knn": KNeighborsClassifier(),
        "kmeans": KMeans(own.size, n_init=1, random_state=seed),
        "pca": PCA(own.size),
        "autoencoder": MLPRegressor(
            hidden_layer_sizes=[own.size], activation="identity", random_state=seed
        ),
    }[own.kind.decode()]


def sklearn_fit(own: Settings, seed: int, rows: Array, labels: Array) -> tuple[Predict, float]:
    model = counterpart(own, seed)
    scaler = StandardScaler(with_mean=own.standard, with_std=own.standard).fit(rows)
    seen = scaler.transform(rows)
    start = time.perf_counter()
    model.fit(seen, seen if own.kind == b"autoencoder" else labels)
    seconds = time.perf_counter() - start

    def predict(raw: Array) -> Any:
        scaled = scaler.transform(raw)
        if own.kind == b"autoencoder":
            return scaled @ model.coefs_[0] + model.intercepts_[0]
        return model.transform(scaled) if own.kind == b"pca" else model.predict(scaled)

    return predict, seconds


def score(kind: bytes, predict: Predict, data: Data) -> float:
    """In per cent, on the test rows. docs/reference/training.md explains the measures."""
    answers = predict(data.test_rows)
    if kind == b"isolation":
        inliers = data.test_labels == commonest(data.labels)
        return 100 * float(balanced_accuracy_score(inliers, answers == 1))
    if kind in (b"pca", b"autoencoder"):
        scaler = StandardScaler().fit(data.rows)
        decoder = LinearRegression().fit(predict(data.rows), scaler.transform(data.rows))
        truth, decoded = scaler.transform(data.test_rows), decoder.predict(answers)
        return 100 * float(r2_score(truth, decoded, multioutput="variance_weighted"))
    if kind == b"kmeans":
        clusters = predict(data.rows)
        names = [commonest(data.labels[clusters == k]) for k in range(clusters.max() + 1)]
        answers = np.array(names)[answers]
    return 100 * float(np.mean(answers == data.test_labels))


def commonest(labels: Array) -> int:
    return int(np.bincount(labels).argmax())


def cases(data: Data) -> Iterator[tuple[str, Settings, int]]:
    """A name, the settings, and a number of seeds, which is more where the scores vary more."""
    more = 4 if len(data.rows) < 10_000 else 1
    yield "CART, depth 10", Settings(b"tree", depth=10), 3 * more
    yield "CART, no limit", Settings(b"tree"), 3 * more
    yield "CART, entropy, 450 leaves", Settings(b"tree", leaves=450, entropy=True), 3 * more
    yield "CART, depth 10, balanced", Settings(b"tree", depth=10, balanced=True), 3 * more
    yield "Forest, 3 of depth 10", Settings(b"forest", 3, depth=10), 30 * more
    yield "Forest, 20, no limit", Settings(b"forest", 20), 2 * more
    yield "Boosting, 60 rounds", Settings(b"boost", 60), 3
    yield "Linear SVM, scaled", Settings(b"svm", standard=True), 1
    yield "Gaussian Bayes", Settings(b"bayes"), 1
    yield "Bernoulli Bayes, scaled", Settings(b"bernoulli", standard=True), 1
    yield "5 neighbours, scaled", Settings(b"knn", standard=True), 1
    yield "k-means, 8, scaled", Settings(b"kmeans", 8, standard=True), 20 * more**2
    yield "Isolation forest, 100", Settings(b"isolation", 100), 10 * more
    yield "PCA, 2, scaled", Settings(b"pca", 2, standard=True), 1
    yield "Autoencoder, 2, scaled", Settings(b"autoencoder", 2, standard=True), 3


def compare(data: Data, settings: Settings, seeds: int) -> str:
    rows, labels = data.rows, data.labels
    if settings.kind == b"isolation":
        usual = labels == commonest(labels)
        rows, labels = rows[usual], labels[usual]
    scores, times = [], []
    for seed in range(seeds):
        ours = Innet(settings, seed, rows, labels)
        theirs, seconds = sklearn_fit(settings, seed, rows, labels)
        scores.append([score(settings.kind, predict, data) for predict in (ours, theirs)])
        times.append([ours.seconds, seconds])
    own, other = np.mean(scores, axis=0)
    gap = f"{own - other:+.2f}"
    if seeds > 1:
        gap += f" ± {np.sqrt(np.var(scores, axis=0, ddof=1).sum() / seeds):.2f}"
    line = f"{seeds} | {own:.2f} | {other:.2f} | {gap}"
    if settings.kind not in (b"tree", b"forest", b"boost"):
        return f"{line} | |"
    own, other = np.median(times, axis=0)
    return f"{line} | {own:.3f} | {other / own:.1f}"


def main() -> None:
    """Arguments, if any, are words that a line's data or trainer must hold, one or another."""
    require_shared()
    print("| Data | Trainer | Seeds | innet | Counterpart | Difference | innet, s | Speed-up |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")

    def wanted(line: str) -> bool:
        return any(word.lower() in line.lower() for word in sys.argv[1:] or [""])

    for source in ("landsat label", "iot device", "iot group", "cicids label"):
        data = load(*source.split())
        for name, settings, seeds in [] if data.name == "cicids" else cases(data):
            repeats = data.name == "iot group" and settings.kind in (b"pca", b"autoencoder")
            if wanted(line := f"| {data.name} | {name} |") and not repeats:
                print(line, compare(data, settings, seeds), "|", flush=True)
        if wanted(line := f"| {data.name} | Binary network |"):
            networks = (Innet(Settings(b"bnn"), seed, data.rows, data.labels) for seed in range(3))
            mean = np.mean([score(b"bnn", network, data) for network in networks])
            print(line, f"3 | {mean:.2f} | | | | |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
