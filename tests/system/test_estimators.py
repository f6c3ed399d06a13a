"""scikit-learn's models other than trees, and one-hot categories, against its own predictions."""

import itertools
import json

import export_sklearn
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import (
    base,
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    svm,
    tree,
)
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from support import SHARED, assert_close, innet, labels_of, refusal, write_schema
from test_libraries import run_exporter

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::FutureWarning",
    "ignore:Found unknown categories",
)

FEATURES = [
    {"name": "small", "type": "u8"},
    {"name": "signed", "type": "i6"},
    {"name": "wide", "type": "u16"},
    {"name": "real", "type": "f32", "min": -8, "max": 8},
]
NAMES = [feature["name"] for feature in FEATURES]


def draw(seed, task):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"small": random.integers(0, 40, 300)})
    frame["signed"] = random.integers(-20, 20, 300)
    frame["wide"] = random.integers(0, 300, 300)
    frame["real"] = random.normal(size=300).astype(np.float32).astype(float)
    signal = (frame @ [0.05, 0.07, 0.005, 1]).to_numpy() + random.normal(size=300) / 4
    return frame, {
        "binary": np.where(signal > 1.7, "no", "yes"),
        "multi": np.array([7, 3, 5, 1])[np.digitize(signal, [0.7, 1.7, 2.7])],
        "real": signal,
        "tiny": signal * 1e-7,
        "positive": np.exp(signal / 3),
        "two": np.column_stack([signal, 3 - 2 * signal]),
        "both": np.column_stack([signal > 1, signal > 2]),
    }[task]


def fitted(stages, task, rows=None):
    frame, target = draw(0, task)
    estimator = base.clone(make_pipeline(*stages))
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    return estimator.set_params(**seeds).fit(frame if rows is None else rows, target)


def predict(estimator, frame, features, scratch, **options):
    export_sklearn.export(estimator, scratch / "model", **options)
    frame.to_csv(scratch / "rows.csv", index=False)
    (scratch / "schema.json").write_text(json.dumps({"features": features}))
    schema = ["--schema", scratch / "schema.json"]
    return innet("predict", scratch / "model", scratch / "rows.csv", *schema)


def assert_labels(done, expected):
    assert len(set(expected)) > 1
    assert labels_of(done) == [str(label) for label in expected]


def name_of(value):
    return "-".join(type(stage).__name__ for stage in value) if isinstance(value, list) else None


def some_columns():
    """Reorders the features, and drops one."""
    return make_column_transformer((MinMaxScaler(), ["real", "small"]), (StandardScaler(), [1]))


CLASSIFIERS = [
    [StandardScaler(), svm.SVC(kernel="linear")],
    [MinMaxScaler(clip=True), svm.NuSVC(kernel="linear", nu=0.3)],
    [RobustScaler(), svm.LinearSVC()],
    [StandardScaler(), svm.LinearSVC(multi_class="crammer_singer", fit_intercept=False)],
    [linear_model.LogisticRegression()],
    [StandardScaler(), linear_model.LogisticRegressionCV(Cs=2, cv=2)],
    [StandardScaler(), linear_model.SGDClassifier(average=True)],
    [MaxAbsScaler(), linear_model.Perceptron()],
    [linear_model.RidgeClassifier()],
    [linear_model.RidgeClassifierCV()],
    [discriminant_analysis.LinearDiscriminantAnalysis()],
    [naive_bayes.GaussianNB()],
    [StandardScaler(), naive_bayes.GaussianNB(var_smoothing=0.1)],
    [naive_bayes.BernoulliNB()],
    [StandardScaler(), naive_bayes.BernoulliNB(binarize=0.3)],
    [Binarizer(threshold=1), naive_bayes.BernoulliNB(binarize=None)],
    [MinMaxScaler((0, 20), clip=True), naive_bayes.MultinomialNB()],
    [MinMaxScaler((0, 20), clip=True), naive_bayes.ComplementNB()],
    [StandardScaler(), decomposition.PCA(3), svm.SVC(kernel="linear")],
    [decomposition.PCA(3), MinMaxScaler(), StandardScaler(), linear_model.LogisticRegression()],
    [some_columns(), svm.LinearSVC()],
    [some_columns(), naive_bayes.GaussianNB()],
]
CLUSTERINGS = [
    [cluster.KMeans(5)],
    [StandardScaler(), cluster.MiniBatchKMeans(3)],
    [decomposition.PCA(2, whiten=True), cluster.KMeans(4)],
    [some_columns(), cluster.KMeans(4)],
]


@pytest.mark.parametrize(
    ("stages", "task"),
    [*itertools.product(CLASSIFIERS, ["binary", "multi"]), *((c, "real") for c in CLUSTERINGS)],
    ids=name_of,
)
def test_labels(stages, task, tmp_path):
    estimator, (frame, _) = fitted(stages, task), draw(1, task)
    assert_labels(predict(estimator, frame, FEATURES, tmp_path), estimator.predict(frame))


PLAIN_REGRESSORS = """SGDRegressor RidgeCV LassoCV ElasticNetCV Lars LarsCV LassoLarsCV
    BayesianRidge ARDRegression HuberRegressor"""


@pytest.mark.parametrize(
    ("stages", "task"),
    [
        *(
            ([StandardScaler(), getattr(linear_model, n)()], "real")
            for n in PLAIN_REGRESSORS.split()
        ),
        ([linear_model.LinearRegression()], "two"),
        ([linear_model.LinearRegression(fit_intercept=False)], "tiny"),
        ([StandardScaler(), linear_model.Ridge()], "tiny"),
        ([linear_model.Lasso(0.1)], "two"),
        ([linear_model.ElasticNet(0.1)], "real"),
        ([linear_model.LassoLars(0.1)], "real"),
        ([linear_model.QuantileRegressor(alpha=0)], "real"),
        ([linear_model.TheilSenRegressor(max_subpopulation=50)], "real"),
        ([StandardScaler(), linear_model.PoissonRegressor()], "positive"),
        ([StandardScaler(), linear_model.GammaRegressor()], "positive"),
        ([StandardScaler(), linear_model.TweedieRegressor(power=0)], "real"),
        ([StandardScaler(), svm.LinearSVR()], "real"),
        ([StandardScaler(), svm.SVR(kernel="linear")], "real"),
        ([StandardScaler(), svm.NuSVR(kernel="linear")], "real"),
        ([decomposition.PCA(2)], "real"),
        ([StandardScaler(), decomposition.PCA(3, whiten=True)], "real"),
        ([decomposition.IncrementalPCA(2, whiten=True)], "real"),
        ([decomposition.TruncatedSVD(2)], "real"),
        ([decomposition.PCA(3), RobustScaler(), decomposition.PCA(2)], "real"),
    ],
    ids=name_of,
)
def test_values(stages, task, tmp_path):
    estimator, (frame, _) = fitted(stages, task), draw(1, task)
    expected = (estimator.predict if hasattr(estimator, "predict") else estimator.transform)(frame)
    assert_close(predict(estimator, frame, FEATURES, tmp_path), expected)


@pytest.mark.parametrize("task", ["binary", "multi"])
def test_sparse_coefficients(task, tmp_path):
    sparse = pytest.importorskip("scipy.sparse")
    frame, target = draw(0, task)
    frame["wide"] //= 30
    rows = sparse.csr_matrix(frame.to_numpy())
    logistic = linear_model.LogisticRegression().fit(rows, target).sparsify()
    for estimator in (svm.SVC(kernel="linear", C=0.01).fit(rows, target), logistic):
        assert sparse.issparse(estimator.coef_)
        assert_labels(predict(estimator, frame, FEATURES, tmp_path), estimator.predict(rows))


def test_a_row_on_the_boundary_goes_as_in_each_library(tmp_path):
    """libsvm gives it the second class, and liblinear the first."""
    frame = pd.DataFrame({"x": [-1, 0, 1]})
    for estimator, middle in [
        (svm.SVC(kernel="linear", break_ties=True), "b"),
        (svm.LinearSVC(fit_intercept=False), "a"),
    ]:
        estimator.fit(frame.iloc[[0, 2]], ["a", "b"])
        assert list(estimator.predict(frame)) == ["a", middle, "b"]
        done = predict(estimator, frame, [{"name": "x", "type": "i2"}], tmp_path)
        assert labels_of(done) == ["a", middle, "b"]


def test_a_threshold_is_rounded_with_a_float32_array(tmp_path):
    frame = pd.DataFrame({"x": np.float32([0, 0.1, 1])})
    estimator = naive_bayes.BernoulliNB(binarize=0.1).fit(frame.iloc[[0, 2]], ["a", "b"])
    features = [{"name": "x", "type": "f32", "min": 0, "max": 1}]
    for float32, rows in [(True, frame), (False, frame.astype(float))]:
        done = predict(estimator, rows, features, tmp_path, float32=float32)
        assert_labels(done, estimator.predict(rows))


@pytest.mark.parametrize(
    "options",
    [
        {"n_neighbors": 1},
        {"n_neighbors": 4, "algorithm": "brute"},
        {"weights": "distance"},
        {"p": 1, "n_neighbors": 6},
        {"metric": "cityblock", "weights": "distance"},
    ],
    ids=str,
)
def test_neighbours_on_every_input(options, tmp_path):
    # Real points leave no two at one distance, of which scikit-learn may take either.
    points = pd.DataFrame(np.random.default_rng(0).random((300, 2)) * [16, 64], columns=["a", "b"])
    points[:20] = points[:20].round()
    estimator = fitted(
        [StandardScaler(), neighbors.KNeighborsClassifier(**options)], "multi", points
    )
    frame = pd.DataFrame(itertools.product(range(16), range(64)), columns=["a", "b"])
    features = [{"name": "a", "type": "u4"}, {"name": "b", "type": "u6"}]
    assert_labels(predict(estimator, frame, features, tmp_path), estimator.predict(frame))


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_an_encoder_is_the_hidden_layer(activation, tmp_path):
    network = neural_network.MLPRegressor(
        hidden_layer_sizes=(3,), activation=activation, max_iter=20
    )
    estimator, (frame, _) = fitted([StandardScaler(), network], "two"), draw(1, "two")
    done = predict(estimator, frame, FEATURES, tmp_path, encoder=True)
    # With the last layer made to copy its inputs, scikit-learn gives the hidden layer itself.
    estimator[-1].coefs_[1], estimator[-1].intercepts_[1] = np.eye(3), np.zeros(3)
    assert_close(done, estimator.predict(frame))


@pytest.mark.parametrize(
    ("stages", "task"),
    [
        ([decomposition.PCA(1)], "real"),
        ([decomposition.PCA(2, whiten=True)], "real"),
        ([StandardScaler(), linear_model.Ridge()], "tiny"),
    ],
    ids=name_of,
)
def test_the_scale_is_the_outputs_deviation(stages, task, tmp_path):
    estimator, (frame, _) = fitted(stages, task), draw(0, task)
    export_sklearn.export(estimator, tmp_path / "model")
    outputs = estimator.predict(frame) if task == "tiny" else estimator.transform(frame)
    assert json.loads((tmp_path / "model").read_text())["scale"] / outputs.std() == pytest.approx(
        1, 0.2
    )


def draw_categories(seed, unseen):
    """Fractions, a category that is NaN, rare ones, and integers that a float cannot tell apart."""
    random = np.random.default_rng(seed)
    shares = [0.3, 0.3, 0.2, 0.1, 0.05, 0.05]
    frame = pd.DataFrame({"real": random.normal(size=600).astype(np.float32).astype(float)})
    frame["soil"] = random.choice([0.2, 0.4, np.nan, 0, 1, 0.6], 600, p=shares)
    frame["host"] = 3_232_235_000 + random.choice([3, 1, 2, 9, 0, 5], 600, p=shares)
    frame["flag"] = random.integers(0, 2, 600).astype(float)
    signal = frame["real"] + frame["soil"].fillna(0.9) * 7 % 3 + frame["host"] % 4 + frame["flag"]
    if unseen:
        frame.loc[::5, "soil"] = np.resize([0.3, 0.2000001, -1, 2], 120)
        frame.loc[::3, "host"] = np.resize([0, 3_232_235_004], 200)
        frame.loc[::6, "flag"] = np.resize([np.nan, 2], 100)
    return frame, signal


def one_hot(*after, **options):
    encoder = OneHotEncoder(**{"handle_unknown": "ignore", **options})
    return make_column_transformer(
        (make_pipeline(encoder, *after), ["flag", "host", "soil"]),
        (StandardScaler(), ["real"]),
        sparse_threshold=0,
    )


@pytest.mark.parametrize(
    "front",
    [
        one_hot(),
        one_hot(drop="first"),
        one_hot(drop="if_binary"),
        one_hot(drop=[1, 3_232_235_002, np.nan]),
        one_hot(min_frequency=50),
        one_hot(min_frequency=150, handle_unknown="infrequent_if_exist"),
        one_hot(max_categories=3, handle_unknown="infrequent_if_exist", drop="first"),
        one_hot(max_categories=1, handle_unknown="infrequent_if_exist"),
        one_hot(StandardScaler(), sparse_output=False),
        make_pipeline(one_hot(), MinMaxScaler((-3, -1))),
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), slice(1, 3)),
            ("drop", [3]),
            (StandardScaler(), []),
            remainder="passthrough",
        ).set_output(transform="pandas"),
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), [False, True] * 2)),
    ],
)
@pytest.mark.parametrize(
    "model",
    [
        ensemble.ExtraTreesRegressor(2, max_depth=7, random_state=0),
        ensemble.HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3),
    ],
    ids=["forest", "histogram"],
)
def test_one_hot_categories_become_splits(front, model, tmp_path):
    front = base.clone(front)
    if hasattr(front, "sparse_threshold") and not hasattr(model, "n_estimators"):
        front.set_params(sparse_threshold=0)  # Histogram boosting takes no sparse rows.
    estimator = make_pipeline(front, model).fit(*draw_categories(0, False))
    frame, _ = draw_categories(1, True)
    features = [{"name": name, "type": "u32" if name == "host" else "f32"} for name in frame]
    assert_close(predict(estimator, frame, features, tmp_path), estimator.predict(frame), 1e-5)


def test_a_bare_encoder_takes_words_and_refuses_an_unseen_one(tmp_path):
    frame = pd.DataFrame({"protocol": ["udp", "tcp", "icmp", None]})
    model = tree.DecisionTreeClassifier(random_state=0)
    estimator = make_pipeline(OneHotEncoder(), model).fit(frame, ["u", "t", "i", "none"])
    rows = pd.DataFrame({"protocol": ["udp", "tcp", "icmp", None]})
    done = predict(estimator, rows, [{"name": "protocol", "type": "f32"}], tmp_path)
    assert labels_of(done) == ["u", "t", "i", "none"]
    message = refusal("predict", tmp_path / "model", "-", input="protocol\ntcp\ngre\n")
    assert 'line 3: feature "protocol": "gre" is not one of its categories' in message


def test_the_soil_type_of_the_mines(tmp_path):
    if not (SHARED / "data").is_dir():
        pytest.skip("../shared/data is absent")
    train, test = (pd.read_csv(SHARED / "data" / f"mines-{part}.csv") for part in ("train", "test"))
    names = ["V", "H", "S"]
    front = make_column_transformer((OneHotEncoder(), ["S"]), remainder=MinMaxScaler(clip=True))
    estimator = make_pipeline(front, tree.DecisionTreeClassifier(random_state=0))
    export_sklearn.export(estimator.fit(train[names], train.iloc[:, -1]), tmp_path / "model")
    schema = ["--schema", write_schema(tmp_path / "schema.json", names, ["f32"] * 3)]
    done = innet("predict", tmp_path / "model", SHARED / "data" / "mines-test.csv", *schema)
    assert_labels(done, estimator.predict(test[names]))
    innet("verify", tmp_path / "model", *schema)


TREE = tree.DecisionTreeClassifier()
TWICE = make_column_transformer((MinMaxScaler(), [0]), (StandardScaler(), [0]))
BY_CATEGORY = ensemble.HistGradientBoostingClassifier(max_iter=1, categorical_features=[0])


@pytest.mark.parametrize(
    ("stages", "task", "words"),
    [
        ([svm.SVC()], "binary", "kernel='rbf' is not supported: .*; use kernel='linear'"),
        ([svm.SVR(kernel="poly")], "real", "kernel='poly'"),
        ([svm.SVC(kernel="linear", C=1e-4, break_ties=True)], "multi", "break_ties"),
        ([neural_network.MLPClassifier(max_iter=1)], "binary", "innet train --model bnn"),
        ([neural_network.MLPRegressor(max_iter=1)], "real", "pass --encoder"),
        ([neighbors.KNeighborsRegressor()], "real", "KNeighborsRegressor .*; use a tree"),
        ([neighbors.KNeighborsClassifier(p=3)], "binary", "metric 'minkowski'"),
        ([neighbors.KNeighborsClassifier(metric_params={"w": [1, 2, 3, 4]})], "binary", "metric"),
        ([neighbors.KNeighborsClassifier(weights=np.exp)], "binary", "a function as weights"),
        ([neighbors.KNeighborsClassifier()], "both", "multi-output"),
        ([linear_model.RidgeClassifier()], "both", "multi-label"),
        ([naive_bayes.GaussianNB(priors=[0, 1])], "binary", "prior 0"),
        ([decomposition.PCA(2), TREE], "binary", "PCA is supported only"),
        ([decomposition.PCA(2), naive_bayes.GaussianNB()], "binary", "PCA is supported only"),
        ([decomposition.PCA(2), naive_bayes.BernoulliNB()], "binary", "PCA is supported only"),
        ([decomposition.PCA(2), MinMaxScaler(clip=True), svm.LinearSVC()], "binary", "after PCA"),
        ([StandardScaler(), OneHotEncoder(), TREE], "binary", "before it is taken as a category"),
        ([StandardScaler(), BY_CATEGORY], "binary", "before it is taken as a category"),
        ([TWICE, svm.LinearSVC()], "binary", "used twice"),
    ],
    ids=name_of,
)
def test_refusals_give_the_reason(stages, task, words, tmp_path):
    with pytest.raises(export_sklearn.ExportError, match=words):
        export_sklearn.export(fitted(stages, task), tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


def test_the_encoder_flag_takes_only_one_hidden_layer(tmp_path):
    for model, words in [
        (
            neural_network.MLPRegressor(hidden_layer_sizes=(3, 2, 3), max_iter=1),
            "one hidden layer, not 3",
        ),
        (linear_model.Ridge(), "not for Ridge"),
    ]:
        joblib.dump(fitted([model], "real"), tmp_path / "model.joblib")
        done = run_exporter(tmp_path / "model.joblib", tmp_path / "model", "--encoder")
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert words in done.stderr
