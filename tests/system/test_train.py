"""innet train and innet evaluate, against scikit-learn."""

import json
import os
import pty
import select
import subprocess

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import datasets, metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest, RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import BUILD, SHARED, assert_close, innet, labels_of, refusal, table


def make_rows():
    """Three classes of unequal size, whose order by text is not their order by value."""
    rows, labels = datasets.make_classification(
        1200, 4, n_informative=4, n_redundant=0, n_classes=3, weights=[0.5, 0.3], random_state=1
    )
    return np.round(rows * [300, 200, 100, 50] + 2000), np.array([2, 10, 33])[labels]


ALL_ROWS, ALL_LABELS = make_rows()
ROWS, TEST_ROWS = np.split(ALL_ROWS, [600])
LABELS, TEST_LABELS = np.split(ALL_LABELS, [600])


def write_rows(path, rows, labels):
    lines = [",".join([*map(str, row), str(own)]) for row, own in zip(rows, labels, strict=True)]
    path.write_text("\n".join(["a,b,c,d,label", *lines, ""]))
    return path


def train(folder, options, rows=ROWS, labels=LABELS):
    path = write_rows(folder / "train.csv", rows, labels)
    return innet("train", path, "-o", folder / "model.json", "--model", *options.split())


def predict(folder, rows=TEST_ROWS):
    path = write_rows(folder / "test.csv", rows, [0] * len(rows))
    return innet("predict", folder / "model.json", path)


def answers(folder, rows=TEST_ROWS):
    return np.array(labels_of(predict(folder, rows)), int)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("--max-depth 3", {"max_depth": 3}),
        ("--max-leaves 12 --criterion entropy", {"max_leaf_nodes": 12, "criterion": "entropy"}),
        ("--max-leaves 9 --min-leaf 40", {"max_leaf_nodes": 9, "min_samples_leaf": 40}),
        ("--max-depth 3 --class-weight balanced", {"max_depth": 3, "class_weight": "balanced"}),
        (
            "--max-leaves 8 --criterion entropy --class-weight 33=4.5",
            {"max_leaf_nodes": 8, "criterion": "entropy", "class_weight": {2: 1, 10: 1, 33: 4.5}},
        ),
    ],
)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_tree_is_scikit_learns(tmp_path, options, settings, missing):
    holes = np.random.default_rng(0).random(ALL_ROWS.shape) < missing
    rows, test_rows = np.split(np.where(holes, np.nan, ALL_ROWS), [600])
    expected = DecisionTreeClassifier(**settings, random_state=0).fit(rows, LABELS)
    _, importance = table(train(tmp_path, f"tree --importance {options}", rows).stdout)
    assert [float(row[1]) for row in importance] == pytest.approx(expected.feature_importances_)
    assert list(answers(tmp_path, test_rows)) == list(expected.predict(test_rows))


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ("svm --scale standard --cost 0.05", [StandardScaler(), LinearSVC(C=0.05, tol=1e-9)]),
        ("svm --scale minmax", [MinMaxScaler(clip=True), LinearSVC(tol=1e-9)]),
        ("bayes --smoothing 0.1", [GaussianNB(var_smoothing=0.1)]),
        ("bernoulli --binarize 2050 --smoothing 30", [BernoulliNB(binarize=2050, alpha=30)]),
        ("bernoulli --scale standard", [StandardScaler(), BernoulliNB()]),
    ],
)
@pytest.mark.parametrize("labels", [LABELS, np.minimum(LABELS, 10)], ids=["three", "two"])
def test_a_convex_model_is_scikit_learns(tmp_path, options, steps, labels):
    train(tmp_path, options, labels=labels)
    expected = make_pipeline(*steps).fit(ROWS, labels).predict(TEST_ROWS)
    assert np.sum(answers(tmp_path) != expected) <= 1  # A row may lie within the tables' epsilon.


def test_neighbours_are_scikit_learns(tmp_path):
    train(tmp_path, "knn --neighbours 3 --features a,b", ROWS // 128)
    model = json.loads((tmp_path / "model.json").read_text())
    assert model["k"] == 3
    expected = KNeighborsClassifier(3).fit(ROWS[:, :2] // 128, LABELS)
    assert [model["classes"][k] for k in model["labels"]] == [str(label) for label in LABELS]
    assert model["classes"] == [str(label) for label in expected.classes_]
    assert model["points"] == (ROWS[:, :2] // 128).tolist()


def test_a_forest_is_as_good_as_scikit_learns(tmp_path):
    done = train(tmp_path, "forest --trees 60 --max-depth 5 --importance")
    expected = RandomForestClassifier(60, max_depth=5, random_state=0).fit(ROWS, LABELS)
    accuracy = np.mean(answers(tmp_path) == TEST_LABELS)
    assert accuracy == pytest.approx(expected.score(TEST_ROWS, TEST_LABELS), abs=0.03)
    importance = [float(row[1]) for row in table(done.stdout)[1]]
    assert importance == pytest.approx(expected.feature_importances_, abs=0.04)


@pytest.mark.parametrize("missing", [False, True])
def test_boosting_is_as_good_as_scikit_learns(tmp_path, missing):
    rows = ALL_ROWS.copy()
    if missing:
        rows[(ALL_LABELS == 33) & (rows[:, 1] % 3 > 0), 0] = np.nan
        rows[::50, 2] = np.nan
    own_rows, test_rows = np.split(rows, [600])
    train(tmp_path, "boost", own_rows)
    theirs = HistGradientBoostingClassifier().fit(own_rows, LABELS).score(test_rows, TEST_LABELS)
    assert np.mean(answers(tmp_path, test_rows) == TEST_LABELS) > theirs - 0.015
    assert "within epsilon 0 on all" in innet("verify", tmp_path / "model.json").stdout


def test_boosting_takes_friedmans_steps(tmp_path):
    """Algorithm 6 of "Greedy function approximation", with weights, and 1 added to the curvature.
    One feature of two values leaves no choice of split."""
    rows = np.column_stack([ROWS[:, 0] > 2000, np.zeros((len(ROWS), 3))])
    train(tmp_path, "boost --trees 3 --learning-rate 0.25 --class-weight 33=4", rows)
    truth, weights = np.unique(LABELS) == LABELS[:, None], np.where(LABELS == 33, 4, 1)
    weights, sums = weights / weights.mean(), np.zeros(truth.shape)
    for _ in range(3):
        chances = softmax(sums, axis=1)
        for leaf in (rows[:, 0] == 0, rows[:, 0] == 1):
            own = chances[leaf]
            step = weights[leaf] @ (truth[leaf] - own) / (weights[leaf] @ (own * (1 - own)) + 1)
            sums[leaf] += np.round(64 * 0.25 * 2 / 3 * step) / 64
    _, got = table(
        innet("predict", tmp_path / "model.json", tmp_path / "train.csv", "--scores").stdout
    )
    assert np.array(got, float)[:, 1:] == pytest.approx(softmax(sums, axis=1), abs=1e-5)


@pytest.mark.parametrize("contamination", ["auto", 0.3])
def test_an_isolation_forest_finds_scikit_learns_outliers(tmp_path, contamination):
    train(tmp_path, f"isolation --contamination {0 if contamination == 'auto' else contamination}")
    expected = IsolationForest(contamination=contamination, random_state=0).fit(ROWS)
    found = answers(tmp_path) == -1
    assert metrics.f1_score(expected.predict(TEST_ROWS) == -1, found) > 0.8


def test_kmeans_finds_scikit_learns_clusters(tmp_path):
    rows = np.round(datasets.make_blobs(500, 4, centers=5, random_state=2)[0] * 10 + 200)
    train(tmp_path, "kmeans --clusters 5", rows, [0] * 500)
    expected = KMeans(5, n_init=10, random_state=0).fit_predict(rows)
    assert metrics.adjusted_rand_score(expected, answers(tmp_path, rows)) == 1


def test_pca_is_scikit_learns(tmp_path):
    train(tmp_path, "pca --components 3 --scale standard")
    expected = make_pipeline(StandardScaler(), PCA(3)).fit(ROWS).transform(TEST_ROWS)
    assert_close(predict(tmp_path), expected)


@pytest.mark.parametrize(
    ("activation", "loss"), [("identity", 0.005), ("relu", 0.03), ("tanh", 0.03)]
)
def test_an_encoder_keeps_as_much_as_pca(tmp_path, activation, loss):
    train(tmp_path, f"autoencoder --activation {activation} --steps 1500")
    codes = np.array(table(predict(tmp_path, ROWS).stdout)[1], float)
    decoded = LinearRegression().fit(codes, ROWS).predict(codes)
    kept = metrics.r2_score(ROWS, decoded, multioutput="variance_weighted")
    assert kept == pytest.approx(PCA(2).fit(ROWS).explained_variance_ratio_.sum(), abs=loss)


def test_the_network_finds_attacks(tmp_path):
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    data, model = SHARED / "data", tmp_path / "model.json"
    options = ["--model", "bnn", "--steps", 200, "--input-bits", 32, "--hidden", 32]
    innet("train", data / "cicids-train.csv", *options, "-o", model)
    scores = json.loads(innet("evaluate", model, data / "cicids-test.csv", "--json").stdout)
    assert scores["accuracy"] > 0.9


def test_the_scores_are_scikit_learns(tmp_path):
    # The model has a class that is never true or predicted, and lacks one that is true.
    train(tmp_path, "tree --max-depth 3", labels=[7, *LABELS[1:]])
    truth, found = np.array([5] * 20 + list(TEST_LABELS[20:])), answers(tmp_path)
    rows = write_rows(tmp_path / "truth.csv", TEST_ROWS, truth.astype(float))
    done = innet("evaluate", tmp_path / "model.json", rows, "--json")
    assert 'count as errors, in 20 rows: "5.0"' in done.stderr
    scores, order = json.loads(done.stdout), [2, 7, 10, 33, 5]

    def expected(**options):
        return metrics.precision_recall_fscore_support(truth, found, zero_division=0, **options)

    keys = ["precision", "recall", "f1", "rows"]
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, found))
    assert [float(own["name"]) for own in scores["classes"]] == order
    for key, values in zip(keys, expected(labels=order), strict=True):
        assert [own[key] for own in scores["classes"]] == pytest.approx(values)
    for mean in ("macro", "weighted"):
        assert [scores[mean][key] for key in keys[:3]] == pytest.approx(expected(average=mean)[:3])
    confusion = metrics.confusion_matrix(truth, found, labels=order)[:, :4]
    assert scores["confusion"] == confusion.tolist()

    lines = [
        line.split()
        for line in innet("evaluate", tmp_path / "model.json", rows).stdout.splitlines()
    ]
    assert lines[0] == ["accuracy", f"{scores['accuracy']:.4f}", "on", "600", "rows"]
    assert [*(f"{value:.4f}" for value in expected(average="macro")[:3]), "600", "macro"] in lines
    assert lines[-1] == [*map(str, confusion[-1]), '"5.0"']


def test_integers_past_an_f32_stay_exact_in_the_file_and_the_tables(tmp_path):
    rows = np.tile(2**31 + np.arange(6)[:, None], 4)
    train(tmp_path, "tree", rows, [0, 1] * 3)
    assert list(answers(tmp_path, rows)) == [0, 1] * 3
    innet("verify", tmp_path / "model.json")


def test_a_seed_gives_one_file_on_any_threads(tmp_path):
    files = []
    for options in ("--seed 5", "--seed 5 --threads 3", "--seed 6"):
        train(tmp_path, f"forest {options}")
        files.append((tmp_path / "model.json").read_bytes())
    assert files[0] == files[1] != files[2]


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        ("tree --trees 3", "a,label\n1,x\n2,y", "--trees does not apply to --model tree"),
        ("forest --scale none", "a,label\n1,x\n2,y", "--scale does not apply"),
        ("tree --max-depth -1", "a,label\n1,x\n2,y", "not a whole number"),
        ("tree --class-weight x", "a,label\n1,x\n2,y", "CLASS=WEIGHT"),
        ("tree --label device", "a,device,group\n1,x,p", '"group": "p" is not a number; if'),
        ("tree", "a,b\n1,2", "--label"),
        ("kmeans --label kind", "a,b\n1,2", '"kind"'),
        ("svm", "a,label\n1,x\n,y", 'row 1 (from 0): feature "a" is missing'),
    ],
)
def test_a_refusal_leaves_the_old_model(tmp_path, options, text, cause):
    model = tmp_path / "model.json"
    model.write_text("old")
    assert cause in refusal("train", "-", "-o", model, "--model", *options.split(), input=text)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_evaluate_prints_nothing_if_a_row_is_bad(tmp_path):
    train(tmp_path, "tree")
    text = "a,b,c,d,label\n1,2,3,4,2\n1,2,3,4,\n"
    assert "line 3: the label" in refusal("evaluate", tmp_path / "model.json", "-", input=text)


def test_progress_shows_on_a_terminal_only(tmp_path):
    rows = write_rows(tmp_path / "rows.csv", ROWS, LABELS)
    command = [BUILD / "bin" / "innet", "train", rows, "-o", tmp_path / "model.json"]
    command += ["--model", "autoencoder", "--steps", str(10**12)]
    screen, terminal = pty.openpty()
    piped = subprocess.Popen(command, stderr=subprocess.PIPE)
    shown = subprocess.Popen(command, stderr=terminal)
    os.close(terminal)
    try:
        text = b""
        while text.count(b"%") < 3:
            assert select.select([screen], [], [], 60)[0], "no progress was shown"
            text += os.read(screen, 100)
    finally:
        for process in (piped, shown):
            process.kill()
        shown.wait()
        os.close(screen)
    assert text.startswith(b"\rinnet: training, 0%\r")
    assert piped.communicate()[1] == b""
