"""Trains models with whichever version of one library is installed, and saves its own predictions.

    python train.py xgboost|lightgbm|sklearn OUT.zip [CASE...]

Run it in an environment that has the old version, with tools/ on PYTHONPATH. With no CASE, it
trains every objective and estimator that the version has. For each case, the archive gets
CASE/model, CASE/rows.csv and CASE/expected.csv. The data are made up.
"""

import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse


def draw(seed, count, gaps=False):
    random = np.random.RandomState(seed)
    frame = pd.DataFrame(
        {
            "size": random.randint(0, 40, count) * 1.0,
            "rate": np.round(random.normal(size=count) * 64) / 64 * (random.rand(count) > 0.2),
            "ttl": random.choice([0.0, 1, 2, 5, 7, 33], count),
        }
    )
    signal = frame["size"] / 15 + frame["rate"] + 2 * frame["ttl"].isin([0, 5])
    if gaps:
        holes = random.rand(count) < 0.15
        frame.loc[holes, "rate"] = np.nan
        signal += 2 * holes
    return frame, np.asarray(signal + random.normal(size=count) / 3)


def target(signal, task):
    return {
        "binary": (signal > 2.3).astype(int),
        "multi": np.digitize(signal, [1.5, 3]),
        "numbers": np.array([7, 100000, -1])[np.digitize(signal, [1.5, 3])],
        "names": np.array(["web", "a,b"])[(signal > 2.3).astype(int)],
        "real": signal,
        "positive": np.exp(signal / 3),
        "share": 1 / (1 + np.exp(2.3 - signal)),
    }[task]


def with_words(frame, words=("443", "NA", "80", "other", "dns", "0")):
    """Gives `ttl` a word for each of its values."""
    names = dict(zip([0, 1, 2, 5, 7, 33], words))
    return frame.assign(ttl=pd.Categorical(frame["ttl"].map(names), sorted(words)))


def one_hot_matrix(frame):
    return sparse.csr_matrix(np.column_stack([frame["size"], frame[["ttl"]].values == [0, 1, 5]]))


def xgboost_cases():
    import xgboost

    version = tuple(int(part) for part in xgboost.__version__.split(".")[:2])

    def wrapper(kind, task, change=lambda frame: frame, stops=False, **options):
        def run(path):
            frame, signal = draw(0, 400, "missing" not in options)
            rows, later = draw(1, 60, "missing" not in options)
            settings = {"n_estimators": 3, "max_depth": 3, "n_jobs": 1, **options}
            more = {"verbose": False}
            if stops:
                settings.update(n_estimators=30, learning_rate=1.5)
                more["eval_set"] = [(change(rows), target(later, task))]
                (settings if version >= (1, 6) else more)["early_stopping_rounds"] = 2
            if kind == "XGBRanker":
                more["group"] = [20] * 20
            model = getattr(xgboost, kind)(**settings)
            model.fit(change(frame), target(signal, task), **more)
            if version >= (2, 0) and "missing" in options:  # It is no longer saved.
                model.get_booster().set_attr(missing=str(options["missing"]))
            model.save_model(path)
            return change(rows), model.predict(change(rows))

        return run

    def booster(objective, task, **options):
        def run(path):
            frame, signal = draw(0, 400, True)
            rows, _ = draw(1, 60, True)
            data = xgboost.DMatrix(frame, target(signal, task))
            if objective == "survival:aft":
                for end in ("lower", "upper"):
                    data.set_float_info(f"label_{end}_bound", target(signal, task))
            settings = {"objective": objective, "max_depth": 3, "nthread": 1, **options}
            model = xgboost.train(settings, data, 3)
            model.save_model(path)
            values = model.predict(xgboost.DMatrix(rows))
            is_label = objective in ("binary:hinge", "multi:softmax")
            return rows, values.astype(int) if is_label else values

        return run

    classifier, regressor = "XGBClassifier", "XGBRegressor"
    cases = {
        "binary": wrapper(classifier, "binary"),
        "multi": wrapper(classifier, "multi"),
        "hist": wrapper(classifier, "multi", tree_method="hist"),
        "dart": wrapper(regressor, "real", booster="dart", rate_drop=0.5),
        "forest": wrapper("XGBRFClassifier", "multi"),
        "forest-values": wrapper("XGBRFRegressor", "real"),
        "stopped": wrapper(classifier, "multi", stops=True),
        "stopped-parallel": wrapper(regressor, "real", stops=True, num_parallel_tree=2),
        "raw-classifier": wrapper(classifier, "binary", objective="binary:logitraw"),
        "probabilities": wrapper(regressor, "binary", objective="binary:logistic"),
        "missing": wrapper(regressor, "real", missing=5),
        "missing-zero": wrapper(regressor, "real", missing=0),
        "sparse": wrapper(regressor, "real", one_hot_matrix, tree_method="hist", max_depth=5),
        "sparse-exact": wrapper(
            regressor, "real", one_hot_matrix, tree_method="exact", max_depth=5
        ),
        "softmax": booster("multi:softmax", "multi", num_class=3),
        "hinge": booster("binary:hinge", "binary"),
        "logitraw": booster("binary:logitraw", "binary", base_score=0.3),
    }
    if version < (1, 6):
        cases["class-numbers"] = wrapper(classifier, "numbers")
        cases["class-names"] = wrapper(classifier, "names")
    if version >= (3, 1):
        cases["words"] = wrapper(regressor, "real", with_words, enable_categorical=True)
    if version >= (1, 6):
        kinds = {"enable_categorical": True, "feature_types": [*"qqc"], "tree_method": "hist"}
        cases["codes"] = wrapper(regressor, "real", np.asarray, **kinds)
    for name in ("pairwise", "ndcg", "map"):
        cases[name] = wrapper("XGBRanker", "binary", objective=f"rank:{name}")
    for objective, since in {
        **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:logistic"], (1, 0)),
        **dict.fromkeys(["reg:gamma", "reg:tweedie", "count:poisson", "survival:cox"], (1, 0)),
        **dict.fromkeys(["survival:aft", "reg:pseudohubererror"], (1, 2)),
        "reg:absoluteerror": (1, 7),
    }.items():
        if version >= since:
            cases[objective.split(":")[1]] = booster(objective, "share", base_score=0.3)
    return cases


def lightgbm_cases():
    import lightgbm

    def booster(objective, task, change=lambda frame: frame, **options):
        def run(path):
            frame, signal = draw(0, 400, True)
            rows, _ = draw(1, 60, True)
            rows.loc[:5, ["size", "ttl"]] = np.nan
            group = [20] * 20 if objective == "lambdarank" else None
            data = lightgbm.Dataset(change(frame), target(signal, task), group=group)
            settings = {"objective": objective, "num_leaves": 6, "learning_rate": 0.5, **options}
            settings.update(verbose=-1, num_threads=1, min_data_per_group=5, min_data_in_leaf=5)
            model = lightgbm.train(settings, data, 3)
            model.save_model(path)
            values = model.predict(change(rows))
            if objective == "binary":
                return change(rows), (values > 0.5).astype(int)
            return change(rows), values.argmax(axis=1) if values.ndim == 2 else values

        return run

    def with_ports(frame):
        return with_words(frame, (443, 22, 80, 8080, 53, 0))

    bagged = {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1, "feature_fraction": 0.9}
    cases = {
        "binary": booster("binary", "binary"),
        "multiclass": booster("multiclass", "multi", num_class=3),
        "multiclassova": booster("multiclassova", "multi", num_class=3),
        "lambdarank": booster("lambdarank", "multi"),
        "dart": booster("regression", "real", boosting="dart", drop_rate=0.9, skip_drop=0),
        "goss": booster("regression", "real", boosting="goss"),
        "forest": booster("binary", "binary", **bagged),
        "forest-values": booster("regression", "real", **bagged),
        "forest-poisson": booster("poisson", "positive", **bagged),
        "forest-multi": booster("multiclass", "multi", num_class=3, **bagged),
        "sqrt": booster("regression", "real", reg_sqrt=True),
        "zero-is-missing": booster("regression", "real", zero_as_missing=True),
        "no-missing": booster("regression", "real", use_missing=False),
        "words": booster("regression", "real", with_words),
        "ports": booster("regression", "real", with_ports),
    }
    for objective in (
        *("regression", "regression_l1", "huber", "fair", "quantile", "mape"),
        *("poisson", "gamma", "tweedie", "xentropy", "xentlambda"),
    ):
        cases[objective] = booster(objective, "share")
    return cases


def sklearn_cases():
    import export_sklearn
    from _exporter.common import sklearn_version
    from _exporter.matrices import MATRICES
    from _exporter.trees import TREES
    from sklearn import base, compose, pipeline, preprocessing, utils

    estimators = dict(utils.all_estimators())

    def case(name, *front, change=lambda frame: frame, gaps=False, **options):
        def run(path):
            model = estimators[name]()
            small = {"n_estimators": 3, "max_depth": 3, "kernel": "linear", "random_state": 0}
            small.update(
                n_clusters=3, n_components=2, **({"max_iter": 3} if "Hist" in name else {})
            )
            if name == "LinearDiscriminantAnalysis":
                small = {}
            model.set_params(**{k: v for k, v in small.items() if k in model.get_params()})
            whole = pipeline.make_pipeline(*front, model.set_params(**options))
            frame, signal = draw(0, 400, gaps)
            rows = change(draw(1, 60, gaps)[0])
            task = "numbers" if base.is_classifier(model) else "positive"
            whole.fit(change(frame), target(signal, task))
            export_sklearn.export(whole, path)
            return rows, whole.predict(rows) if hasattr(model, "predict") else whole.transform(rows)

        return run

    def one_hot(**options):
        encoder = preprocessing.OneHotEncoder(**{"handle_unknown": "ignore", **options})
        front = compose.make_column_transformer((encoder, ["ttl"]), remainder="passthrough")
        return case("DecisionTreeRegressor", front, change=with_words, max_depth=6)

    def narrow(frame):
        return (frame / 7).astype(np.float32)

    known = estimators.keys() - {"MLPRegressor"}
    histogram = "HistGradientBoostingRegressor"
    cases = {name: case(name, change=abs) for name in (*TREES, *MATRICES) if name in known}
    cases["KNeighborsClassifier"] = case("KNeighborsClassifier", weights="distance")
    cases["tweedie-log"] = case("TweedieRegressor", power=1.5)
    cases["histogram-poisson"] = case(histogram, loss="poisson", gaps=True)
    cases["histogram-categories"] = case(histogram, categorical_features=[2])
    cases["sparse"] = case("RandomForestRegressor", change=one_hot_matrix)
    cases["sparse-svc"] = case("SVC", change=one_hot_matrix)
    cases["one-hot"] = one_hot()
    cases["one-hot-drop"] = one_hot(drop="first")
    if sklearn_version() >= (1, 1):
        cases["one-hot-rare"] = one_hot(max_categories=4)
        cases["one-hot-rare-drop"] = one_hot(max_categories=4, drop=["other"])
    for name in ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Binarizer"):
        cases[name] = case("DecisionTreeRegressor", estimators[name]())
    cases["float32"] = case("DecisionTreeRegressor", preprocessing.MinMaxScaler(), change=narrow)
    steps = "SimpleImputer QuantileTransformer PowerTransformer KBinsDiscretizer VarianceThreshold"
    for name in steps.split():
        cases[name] = case(histogram, estimators[name](), gaps=name == "SimpleImputer")
    cases["KBinsDiscretizer"] = case("Ridge", preprocessing.KBinsDiscretizer(encode="onehot-dense"))
    cases["imputed-linear"] = case(
        "Ridge", estimators["SimpleImputer"](add_indicator=True), gaps=True
    )
    cases["log1p"] = case(histogram, preprocessing.FunctionTransformer(np.log1p), change=abs)
    ordinal = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    coded = compose.make_column_transformer((ordinal, ["ttl"]), remainder="passthrough")
    cases["ordinal"] = case("Ridge", coded, change=with_words)
    for name in ("AdaBoostClassifier", "BaggingClassifier", "BaggingRegressor"):
        cases[name] = case(name)
    return cases


def main(library, output, *names):
    warnings.simplefilter("ignore")
    cases = globals()[f"{library}_cases"]()
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(output, "w") as archive:
        path = Path(scratch) / "model.json"
        for name in names or cases:
            try:
                rows, expected = cases[name](str(path))
            except Exception as error:  # Old versions lack some objectives, and say so variously.
                print(f"{name} is left out: {error!r:.200}", file=sys.stderr)
                continue
            rows = pd.DataFrame(rows.toarray() if sparse.issparse(rows) else rows)
            rows.columns = [f"f{c}" if isinstance(c, int) else c for c in rows.columns]
            expected = pd.DataFrame(expected).add_prefix("y")
            if expected["y0"].dtype.kind != "f":
                expected.columns = ["label"]
            for member, text in {
                "model": path.read_text(),
                "rows.csv": rows.to_csv(index=False),
                "expected.csv": expected.to_csv(index=False),
            }.items():
                archive.writestr(zipfile.ZipInfo(f"{name}/{member}"), text, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(*sys.argv[1:])
