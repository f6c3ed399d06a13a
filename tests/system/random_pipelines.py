"""Random pipelines, and a check of each against its own answers.

For a longer sweep than the tests': python random_pipelines.py FIRST_SEED LAST_SEED
"""

import json
import sys
import tempfile
import warnings
from pathlib import Path

import catboost
import export_sklearn
import imblearn.ensemble
import imblearn.over_sampling
import imblearn.pipeline
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import base, cluster, ensemble, linear_model, naive_bayes, svm, tree
from sklearn import feature_selection as selection
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from support import innet, labels_of, table

NUMBERS, HOLED, CATEGORIES = ["bytes", "rate"], ["gap", "marked", "empty"], ["port", "proto"]


def traffic(random, count, dtype, ports=(22, 53, 443, 8080), words=("tcp", "udp", "icmp", "?")):
    def holed(values, marker):
        return np.where(random.random(count) < 0.15, marker, values)

    def skewed(values):
        return random.choice(np.array(values, object), count, p=shares(len(values)))

    def shares(size):
        return 0.5 ** np.arange(size) / (2 - 0.5 ** (size - 1))

    frame = pd.DataFrame(
        {
            "bytes": np.ceil(random.lognormal(5, 2, count)),
            "rate": np.round(random.exponential(size=count), 2) + 0.01,
            "gap": holed(random.lognormal(size=count), np.nan),
            "marked": holed(random.integers(1, 60, count), -1),
            "empty": np.nan,
            "port": holed(skewed(ports).astype(float), np.nan),
        }
    ).astype(dtype)
    frame["proto"] = pd.Series(holed(skewed(words), np.nan), dtype=object)
    signs = [
        np.log(frame["bytes"]) / 2,
        frame["rate"],
        frame["gap"].fillna(3).clip(0, 3),
        frame["marked"] / 30,
        frame["port"].isin([53, 8080]),
        frame["port"].isna(),
        frame["proto"] == "udp",
        frame["proto"].isna(),
    ]
    return frame, sum(sign.to_numpy(float) for sign in signs) + random.normal(0, 0.3, count)


class Chooser:
    def __init__(self, random, for_trees):
        self.random, self.for_trees = random, for_trees

    def __call__(self, *options):
        return options[self.random.integers(len(options))]

    def scaler(self):
        clipping = pre.MinMaxScaler(clip=True)
        return self(pre.StandardScaler(), pre.MinMaxScaler(), pre.RobustScaler(), clipping, None)

    def curve(self):
        """For values above 0."""
        function = self(np.log1p, np.log1p, np.log, np.log10, np.sqrt, np.cbrt, np.arctan, np.floor)
        return self(
            pre.FunctionTransformer(function),
            pre.FunctionTransformer(self(np.log2, np.negative, np.arcsinh, np.tanh)),
            pre.QuantileTransformer(n_quantiles=40, output_distribution=self("uniform", "normal")),
            pre.PowerTransformer(self("yeo-johnson", "box-cox"), standardize=self(True, False)),
        )

    def bins(self):
        encode, strategy = self("ordinal", "onehot", "onehot-dense"), self("uniform", "quantile")
        return pre.KBinsDiscretizer(self(3, 8), encode=encode, strategy=strategy)

    def numbers(self):
        binned = [self(self.curve(), self.scaler()), self.bins()]
        curved = [self.curve(), self.scaler()] if self.for_trees else [self.scaler()]
        both = [make_union(make_pipeline(*binned), pre.StandardScaler())]
        return make_pipeline(*self(binned, curved, curved, both))

    def imputed(self, marker):
        strategy = self("mean", "median", "most_frequent", "constant")
        marks = self(True, False)
        fill = SimpleImputer(
            missing_values=marker, strategy=strategy, fill_value=0.7, add_indicator=marks
        )
        if not marks and self(True, False):
            return make_pipeline(fill, self.numbers())
        indicated = make_union(fill, MissingIndicator(missing_values=marker))
        return self(make_pipeline(fill, self.scaler()), indicated)

    def encoded(self, are_words):
        fill = self(
            None,
            SimpleImputer(strategy="most_frequent", add_indicator=self(True, False)),
            SimpleImputer(strategy="constant", fill_value="none" if are_words else -5),
        )
        rare = self({}, {"max_categories": 3})
        one_hot = pre.OneHotEncoder(
            handle_unknown=self("ignore", "infrequent_if_exist"),
            drop=self(None, "first"),
            sparse_output=self(True, False),
            **rare,
        )
        ordinal = pre.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2, **rare
        )
        return make_pipeline(fill, *self([one_hot], [ordinal, self.scaler()]))

    def front(self, takes_gaps):
        unfilled = [make_pipeline(self.curve(), self.scaler())] if takes_gaps else []
        parts = [
            (self.numbers(), NUMBERS),
            (self(self.imputed(np.nan), *unfilled), ["gap"]),
            (self(self.imputed(-1), "passthrough", "drop"), ["marked"]),
            (self(SimpleImputer(keep_empty_features=True), "drop"), ["empty"]),
            (self.encoded(are_words=False), ["port"]),
            (self.encoded(are_words=True), ["proto"]),
        ]
        columns = make_column_transformer(*parts, sparse_threshold=self(0, 0, 1))
        if takes_gaps:
            return [columns]
        best = selection.SelectKBest(selection.f_regression, k=5)
        scaler = pre.MaxAbsScaler()
        return [columns, self(None, None, selection.VarianceThreshold(0.01), best, scaler)]


def small(kind, **options):
    return kind(n_estimators=4, max_depth=4, **options)


STUMP = tree.DecisionTreeClassifier(max_depth=2)
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
# Each model, and whether it is of trees, and takes gaps.
MODELS = [
    (tree.DecisionTreeRegressor(), True, False),
    (small(ensemble.RandomForestClassifier), True, False),
    (ensemble.ExtraTreesRegressor(3), True, False),
    (small(ensemble.GradientBoostingClassifier), True, False),
    (ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3), True, True),
    (ensemble.AdaBoostClassifier(STUMP, n_estimators=6, learning_rate=0.1), True, False),
    (ensemble.BaggingClassifier(n_estimators=4, max_features=0.7, max_samples=30), True, False),
    (ensemble.BaggingRegressor(small(ensemble.GradientBoostingRegressor), 2), True, False),
    (
        ensemble.VotingClassifier(
            [("forest", ensemble.RandomForestClassifier(3)), ("tree", STUMP)],
            voting="soft",
            weights=[1, 1.0137],
        ),
        True,
        False,
    ),
    (small(imblearn.ensemble.BalancedRandomForestClassifier), True, False),
    (small(xgboost.XGBRegressor, n_jobs=1), True, True),
    (small(xgboost.XGBClassifier, n_jobs=1), True, False),
    (small(lightgbm.LGBMRegressor, min_child_samples=3, verbose=-1), True, True),
    (small(lightgbm.LGBMClassifier, verbose=-1), True, False),
    (small(catboost.CatBoostRegressor, **QUIET), True, True),
    (small(catboost.CatBoostClassifier, **QUIET), True, False),
    (linear_model.LogisticRegression(max_iter=20), False, False),
    (linear_model.Ridge(), False, False),
    (svm.LinearSVC(), False, False),
    (naive_bayes.GaussianNB(var_smoothing=1e-4), False, False),
    (naive_bayes.BernoulliNB(binarize=0.4), False, False),
    (cluster.KMeans(3), False, False),
]


def fitted_pipeline(seed):
    random = np.random.default_rng(seed)
    model, for_trees, takes_gaps = MODELS[seed % len(MODELS)]
    choose = Chooser(random, for_trees)
    dtype = choose(np.float32, np.float64)
    frame, signal = traffic(random, 150, dtype)
    front = choose.front(takes_gaps)
    if isinstance(model, (ensemble.HistGradientBoostingRegressor, naive_bayes.GaussianNB)):
        front[0].set_params(sparse_threshold=0)
    if isinstance(model, imblearn.ensemble.BalancedRandomForestClassifier):
        front.append(imblearn.over_sampling.RandomOverSampler())
    if base.is_classifier(model):
        signal = np.digitize(signal, np.quantile(signal, choose([0.6], [0.3, 0.7])))
    pipeline = imblearn.pipeline.make_pipeline(*front, base.clone(model))
    seeds = {name: seed for name in pipeline.get_params() if name.endswith("random_state")}
    return pipeline.set_params(**seeds).fit(frame, signal), frame, dtype


def beside_edges(document, frame, dtype, random):
    """Rows with a value on each edge of the model file, and up to three floats to each side."""
    parts = []
    for own in [*document.get("columns", []), *document.get("stairs", [])]:
        name = frame.columns[own["feature"]]
        edges = np.array([x for x in own.get("edges", []) if 1e-6 < x < 1e9], dtype)
        if name in CATEGORIES or len(edges) == 0:
            continue
        edges = random.choice(edges, min(len(edges), 40), replace=False)
        bits = edges.view(f"i{edges.itemsize}")
        values = np.concatenate([(bits + step).view(dtype) for step in range(-3, 4)])
        parts.append(
            frame.sample(len(values), replace=True, random_state=0).assign(**{name: values})
        )
    return parts


def check(pipeline, rows, folder, tolerance=1e-6):
    """Compares the answers for the model file in `folder` with the pipeline's."""
    model, path = folder / "model.json", folder / "rows.csv"
    floats = rows.select_dtypes(np.float32).columns
    rows.astype(dict.fromkeys(floats, float)).to_csv(path, index=False)
    expected = np.asarray(pipeline.predict(rows)).ravel()
    done = innet("predict", model, path)
    if base.is_regressor(pipeline):
        given = np.array(table(done.stdout)[1], float).ravel()
        assert np.abs(given - expected).max() <= tolerance * np.abs(expected).max() + 1e-4
        return
    assert labels_of(done) == [str(label) for label in expected]
    if hasattr(pipeline, "predict_proba"):
        expected = pipeline.predict_proba(rows)
        _, given = table(innet("predict", model, path, "--scores").stdout)
        given = np.array([row[-expected.shape[1] :] for row in given], float)
        assert np.abs(given - expected).max() < 20 * tolerance


def check_seed(seed, folder):
    pipeline, frame, dtype = fitted_pipeline(seed)
    export_sklearn.export(pipeline, folder / "model.json", float32=dtype is np.float32)
    document = json.loads((folder / "model.json").read_text())
    random = np.random.default_rng(seed + 1)
    unseen = {"ports": (22, 7, 53, 443, 8080), "words": ("tcp", "gre", "udp", "icmp", "?")}
    fresh, _ = traffic(random, 100, dtype, **unseen)
    rows = pd.concat([frame, fresh, *beside_edges(document, frame, dtype, random)])
    # In float32, the library's own sums of products are only so good.
    is_rough = dtype is np.float32 and document["kind"] not in ("trees", "library")
    check(pipeline, rows, folder, 1e-4 if is_rough else 1e-6)
    assert "\nequivalent" in innet("verify", folder / "model.json").stdout
    return len(rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = failures = 0
    for each in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                rows += check_seed(each, Path(scratch))
            except (AssertionError, ValueError) as error:
                failures += 1
                print(each, type(MODELS[each % len(MODELS)][0]).__name__, repr(error)[:400])
    print(f"{rows} rows agreed; {failures} pipelines failed")
    sys.exit(failures > 0)
