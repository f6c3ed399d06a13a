"""Pipelines and committees, against their own answers."""

import json

import export_sklearn
import imblearn.ensemble
import imblearn.over_sampling
import imblearn.pipeline
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from _exporter.functions import Function
from random_pipelines import MODELS, STUMP, check, check_seed, traffic
from sklearn import (
    base,
    decomposition,
    ensemble,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    tree,
)
from sklearn import feature_selection as selection
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import FeatureUnion, make_pipeline
from support import SHARED, innet, labels_of, refusal

pytestmark = pytest.mark.filterwarnings("ignore")

FRAME, SIGNAL = traffic(np.random.default_rng(0), 200, float)
LABELS = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, np.quantile(SIGNAL, [0.5, 0.8]))]
WHOLE = FRAME[["bytes", "rate", "marked"]]
FOREST = ensemble.RandomForestClassifier(10)
LOGISTIC = linear_model.LogisticRegression(max_iter=30)


def fitted(*stages, rows=WHOLE, labels=LABELS):
    pipeline = base.clone(imblearn.pipeline.make_pipeline(*stages))
    pipeline.set_params(**{name: 0 for name in pipeline.get_params() if "random_state" in name})
    return pipeline.fit(rows, labels if base.is_classifier(pipeline) else SIGNAL)


def exported(pipeline, folder):
    export_sklearn.export(pipeline, folder / "model.json")
    return folder / "model.json"


def voting(*members, kind=ensemble.VotingClassifier, **options):
    return kind([(f"m{i}", member) for i, member in enumerate(members)], **options)


def name_of(stages):
    return "-".join(type(stage).__name__ for stage in stages) if isinstance(stages, list) else ""


@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_a_random_pipeline_is_exact_beside_its_edges(seed, tmp_path):
    check_seed(seed, tmp_path)


def test_the_shared_pipeline(tmp_path):
    folder = SHARED / "inputs" / "python-pipeline-step"
    if not folder.is_dir():
        pytest.skip("../shared/inputs is absent")
    model = exported(joblib.load(folder / "model.joblib"), tmp_path)
    done = innet("predict", model, folder / "rows.csv")
    assert done.stdout == (folder / "expected.txt").read_text()


SCALED_TREE = make_pipeline(pre.StandardScaler(), tree.DecisionTreeClassifier(max_depth=5))
BY_CODE = make_column_transformer((pre.OrdinalEncoder(), ["marked"]), remainder="passthrough")


@pytest.mark.parametrize(
    "stages",
    [
        [selection.SelectPercentile(percentile=70), linear_model.RidgeClassifier()],
        [selection.SelectFromModel(STUMP, threshold=0, max_features=2), naive_bayes.GaussianNB()],
        [selection.SequentialFeatureSelector(STUMP, n_features_to_select=2, cv=2), STUMP],
        [decomposition.PCA(3), selection.SelectKBest(k=2), LOGISTIC],
        [SimpleImputer(missing_values=-1), decomposition.PCA(2), LOGISTIC],
        [selection.RFE(STUMP, n_features_to_select=2)],
        [GridSearchCV(SCALED_TREE, {"standardscaler__with_std": [True, False]}, cv=2)],
        [FrozenEstimator(pre.PowerTransformer().fit(WHOLE)), FOREST],
        [imblearn.over_sampling.SMOTE(), pre.FunctionTransformer(np.abs), FOREST],
        [
            FeatureUnion(
                [("a", "passthrough"), ("b", pre.Binarizer())], transformer_weights={"a": 3}
            ),
            FOREST,
        ],
        [BY_CODE, ensemble.HistGradientBoostingClassifier(max_iter=3, categorical_features=[0])],
        [imblearn.ensemble.RUSBoostClassifier(STUMP, n_estimators=5)],
        [imblearn.ensemble.BalancedBaggingClassifier(n_estimators=5)],
        [ensemble.BaggingClassifier(SCALED_TREE, max_samples=6, bootstrap_features=True)],
        [voting(STUMP, SCALED_TREE, tree.ExtraTreeClassifier(), weights=[1, 2, 3])],
        [voting(STUMP, SCALED_TREE, tree.ExtraTreeClassifier(), voting="soft", weights=[1, 2, 3])],
        [
            voting(
                FOREST, ensemble.BaggingClassifier(), "drop", voting="soft", weights=[1, 1.0137, 5]
            )
        ],
        [
            voting(
                ensemble.HistGradientBoostingRegressor(max_iter=3),
                ensemble.RandomForestRegressor(3),
                kind=ensemble.VotingRegressor,
                weights=[0.01, 0.02],
            )
        ],
    ],
    ids=name_of,
)
def test_wrappers_and_committees(stages, tmp_path):
    pipeline = fitted(*stages)
    exported(pipeline, tmp_path)
    rows = pd.concat([WHOLE, WHOLE.assign(bytes=WHOLE["bytes"].to_numpy()[::-1])])
    check(pipeline, rows, tmp_path)


def test_two_forests_tie_as_in_the_library(tmp_path):
    noise = np.random.default_rng(0).integers(0, 2, len(WHOLE))
    pipeline = fitted(
        voting(FOREST, ensemble.ExtraTreesClassifier(10), voting="soft"), labels=noise
    )
    rows = WHOLE.assign(bytes=WHOLE["bytes"].to_numpy()[::-1] + 1)
    assert (pipeline.predict_proba(rows)[:, 0] == 0.5).any()
    exported(pipeline, tmp_path)
    check(pipeline, rows, tmp_path)


@pytest.mark.parametrize(
    ("kind", "weights"),
    [
        ("forests", None),
        ("forests", [0.1, 0.2, 0.3]),
        ("soft", [0.1, 0.2, 0.3]),
        ("hard", [0.1, 0.1, 0.2]),
    ],
)
def test_even_votes_differ_only_where_the_library_rounds(kind, weights, tmp_path):
    members = [
        ensemble.ExtraTreesClassifier(10, random_state=seed)
        if kind == "forests"
        else tree.ExtraTreeClassifier(random_state=seed)
        for seed in range(3)
    ]
    model = voting(*members, voting="hard" if kind == "hard" else "soft", weights=weights)
    model.fit(WHOLE, np.random.default_rng(0).integers(0, 3, len(WHOLE)))
    rows = pd.concat([WHOLE.assign(bytes=np.roll(WHOLE["bytes"], k) + 1) for k in range(1, 9)])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    done = innet("predict", exported(model, tmp_path), tmp_path / "rows.csv")
    differs = np.array(labels_of(done), int) != model.predict(rows)
    if kind == "hard":
        assert not differs.any()
        return
    lead = np.diff(np.sort(model.predict_proba(rows)))[:, -1]
    assert (lead < 1e-15).any()
    assert not differs[(lead == 0) | (lead > 1e-15)].any()


def test_a_word_can_mark_a_gap(tmp_path):
    rows = FRAME[["proto"]].fillna("?")
    filled = SimpleImputer(missing_values="?", strategy="most_frequent", add_indicator=True)
    pipeline = fitted(filled, pre.OneHotEncoder(), linear_model.Ridge(), rows=rows)
    exported(pipeline, tmp_path)
    check(pipeline, rows, tmp_path)


@pytest.mark.parametrize(
    "booster",
    [
        lightgbm.LGBMRegressor(n_estimators=5, min_data_per_group=3, verbose=-1),
        xgboost.XGBRegressor(n_estimators=5, enable_categorical=True),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_pandas_categories_pass_through_to_a_booster(booster, tmp_path):
    rows = FRAME[["proto", "bytes", "gap"]].astype({"proto": "category"})
    logs = (pre.FunctionTransformer(np.log1p), ["gap", "bytes"])
    front = make_column_transformer(logs, remainder="passthrough").set_output(transform="pandas")
    pipeline = fitted(front, booster, rows=rows)
    exported(pipeline, tmp_path)
    check(pipeline, rows, tmp_path)


def test_a_booster_can_take_codes_as_categories(tmp_path):
    front = make_column_transformer((pre.OrdinalEncoder(), ["port", "proto"]))
    forest = lightgbm.LGBMRegressor(n_estimators=5, min_data_per_group=3, verbose=-1)
    for pipeline in (
        make_pipeline(front, forest).fit(FRAME, SIGNAL, lgbmregressor__categorical_feature=[0, 1]),
        make_pipeline(
            front,
            xgboost.XGBRegressor(n_estimators=5, enable_categorical=True, feature_types=["c", "c"]),
        ).fit(FRAME, SIGNAL),
    ):
        exported(pipeline, tmp_path)
        check(pipeline, FRAME, tmp_path)


def test_a_later_stage_shows_that_an_earlier_one_had_float32(tmp_path):
    stages = [pre.FunctionTransformer(np.sqrt), pre.MinMaxScaler(), tree.DecisionTreeRegressor()]
    pipeline = fitted(*stages, rows=WHOLE[["bytes"]].astype(np.float32))
    stated = export_sklearn.bytes_of(pipeline, float32=True)
    assert export_sklearn.bytes_of(pipeline) == stated
    assert export_sklearn.bytes_of(pipeline, float32=False) != stated


def test_every_crossing_of_a_ragged_function_is_found():
    def ragged(values):  # Every third float is four too high.
        bits = values.view(np.int32)
        return (bits + 4 * (bits % 3 == 0)).astype(np.int32).view(np.float32)

    cut = np.array([1.5])
    near = (np.float32(1.5).view(np.int32) + np.arange(-20, 20, dtype=np.int32)).view(np.float32)
    across = ragged(near) > cut
    expected = near[:-1][across[1:] != across[:-1]]
    function = Function("ragged", ragged, np.array([1.0, 2.0]), float32=True, is_ragged=True)
    assert len(expected) > 1
    assert [x for x in function.pull_back(cut) if 1 < x < 2] == list(expected)


PACKETS = pd.DataFrame(
    {
        "ip.len": FRAME["bytes"].clip(20, 1500),
        "ip.ttl": FRAME["marked"] + 1,
        "l4.dstport": FRAME["port"],
    }
)


def on_packets(model, port_stage):
    front = make_column_transformer(
        (pre.StandardScaler(), [0]),
        (SimpleImputer(missing_values=0, add_indicator=True), [1]),
        (port_stage, [2]),
    )
    return fitted(front, model, rows=PACKETS)


def packet_schema(folder, absent="missing"):
    types = ["u16", "u8", "u16"]
    features = [
        {"name": name, "type": own, "field": name} for name, own in zip(PACKETS, types, strict=True)
    ]
    features[2] |= {"absent": absent} if absent else {}
    (folder / "schema.json").write_text(json.dumps({"features": features}))
    return ["--schema", folder / "schema.json"]


@pytest.mark.parametrize(
    ("model", "port_stage"),
    [
        (LOGISTIC, make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler())),
        (LOGISTIC, pre.OneHotEncoder(handle_unknown="ignore")),
        (naive_bayes.GaussianNB(), SimpleImputer(strategy="median")),
        (
            xgboost.XGBClassifier(n_estimators=2),
            make_pipeline(SimpleImputer(), pre.PowerTransformer()),
        ),
    ],
    ids=["imputed", "one-hot", "bayes", "trees"],
)
def test_tables_take_an_absent_field_on_every_target(model, port_stage, tmp_path):
    if isinstance(model, xgboost.XGBModel):
        front = make_column_transformer((port_stage, [2]), remainder="passthrough")
        pipeline = fitted(front, model, rows=PACKETS, labels=LABELS == "low")
    else:
        pipeline = on_packets(model, port_stage)
    arguments = [exported(pipeline, tmp_path), *packet_schema(tmp_path)]
    check(pipeline, PACKETS, tmp_path)
    verdict = innet("verify", *arguments, "--sample", tmp_path / "rows.csv").stdout
    assert "on all 2^41 inputs" in verdict and "differs on 0 of 200 rows" in verdict
    for target in ("p4-v1model", "p4-tna", "microc", "cuda", "xdp"):
        innet("compile", *arguments, "--target", target, "-o", tmp_path / target)
    packet_schema(tmp_path, absent=None)
    assert "a packet can lack l4.dstport" in refusal(
        "compile", *arguments, "--target", "xdp", "-o", tmp_path / "undecided"
    )


@pytest.mark.parametrize(
    "model",
    [LOGISTIC, FOREST, lightgbm.LGBMClassifier(n_estimators=2, verbose=-1)],
    ids=lambda model: type(model).__name__,
)
def test_a_dropped_column_may_hold_anything(model, tmp_path):
    rows = WHOLE.assign(id=[f"flow, {i}" for i in WHOLE.index], **{"ip.src": "fe80::1"})
    front = make_column_transformer((pre.StandardScaler(), ["bytes", "rate"]))
    pipeline = fitted(front, model, rows=rows)
    exported(pipeline, tmp_path)
    check(pipeline, rows.assign(marked=np.nan), tmp_path)


def test_a_cascade_reads_a_column_that_only_one_model_drops(tmp_path):
    paths = []
    for kept, labels in (("rate", LABELS == "low"), ("bytes", LABELS == "mid")):
        front = make_column_transformer(("passthrough", [kept]))
        (tmp_path / kept).mkdir()
        paths.append(exported(fitted(front, STUMP, labels=labels), tmp_path / kept))
    arguments = ["--group", f"False={paths[1]}", "--classes", "True=low"]
    innet("cascade", paths[0], *arguments, "-o", tmp_path / "model.json")
    innet("compile", tmp_path / "model.json", "--target", "cuda", "-o", tmp_path / "out")
    features = json.loads((tmp_path / "out" / "report.json").read_text())["features"]
    assert [own.get("dropped", False) for own in features] == [False, False, True]


def test_stated_doubles_are_compared_with_categories_exactly(tmp_path):
    rows = WHOLE[["marked"]] % 3 + 443.0
    pipeline = fitted(pre.OneHotEncoder(handle_unknown="ignore"), linear_model.Ridge(), rows=rows)
    export_sklearn.export(pipeline, tmp_path / "model.json", float32=False)
    check(pipeline, pd.concat([rows, rows + 1e-8]), tmp_path)


@pytest.mark.parametrize(
    ("feature", "words"),
    [
        ({"type": "f32"}, "an f32 cannot hold"),
        ({"type": "q3.13", "min": 0, "max": 4e9}, "a q3.13 cannot"),
    ],
)
def test_a_type_that_would_lose_a_category_is_refused(feature, words, tmp_path):
    rows = pd.DataFrame({"host": 3232235521 + WHOLE["marked"] % 3})
    model = exported(fitted(pre.OneHotEncoder(), LOGISTIC, rows=rows), tmp_path)
    (tmp_path / "schema.json").write_text(json.dumps({"features": [{"name": "host", **feature}]}))
    assert words in refusal("verify", model, "--schema", tmp_path / "schema.json")


def test_stairs_survive_saving(tmp_path):
    pipeline = on_packets(LOGISTIC, pre.OneHotEncoder())
    (tmp_path / "own").mkdir()
    names = [word for name in pipeline.classes_ for word in ("--classes", f"{name}={name}")]
    innet("cascade", exported(pipeline, tmp_path / "own"), *names, "-o", tmp_path / "model.json")
    check(pipeline, PACKETS, tmp_path)


@pytest.mark.parametrize(
    ("member", "change", "words"),
    [
        ("stairs", {"feature": 9}, "is not a feature's position"),
        ("stairs", {"edges": []}, "edges for"),
        ("stairs", {"edges": [2, 1], "values": [[0] * 3] * 3}, "not finite and ascending"),
        ("stairs", {"missing": [1]}, "each of the 3 scores"),
        ("columns", {"feature": 9}, "is not a feature's position"),
        ("columns", {"edges": [2, 1]}, "is out of order"),
        ("columns", {"values": [1]}, "values"),
    ],
)
def test_a_damaged_file_is_refused(member, change, words, tmp_path):
    model = exported(on_packets(LOGISTIC if member == "stairs" else FOREST, "drop"), tmp_path)
    document = json.loads(model.read_text())
    next(own for own in document[member] if own["feature"] == 1).update(change)
    model.write_text(json.dumps(document))
    assert words in refusal("verify", model)


SPARSE = pre.KBinsDiscretizer(3)


@pytest.mark.parametrize(
    ("stages", "words"),
    [
        ([pre.FunctionTransformer(lambda x: x + 1), STUMP], "the function <lambda>"),
        ([pre.FunctionTransformer(np.sin), STUMP], "the function sin"),
        (
            [pre.QuantileTransformer(), LOGISTIC],
            "QuantileTransformer is supported only in front of",
        ),
        ([impute.KNNImputer(), STUMP], "KNNImputer"),
        ([pre.PolynomialFeatures(), xgboost.XGBRegressor(n_estimators=1)], "PolynomialFeatures"),
        ([SimpleImputer(), neighbors.KNeighborsClassifier()], "SimpleImputer .* KNeighbors"),
        ([SimpleImputer(missing_values=1e30), LOGISTIC], "missing_values is too far"),
        ([SPARSE, pre.QuantileTransformer(), STUMP], "QuantileTransformer .* sparse"),
        ([voting(FOREST, LOGISTIC, voting="soft")], "VotingClassifier of LogisticRegression"),
        ([voting(FOREST, STUMP)], "VotingClassifier of RandomForestClassifier"),
        ([ensemble.AdaBoostClassifier(FOREST, n_estimators=2)], "of RandomForestClassifier"),
        ([imblearn.ensemble.EasyEnsembleClassifier(1)], "EasyEnsembleClassifier"),
        ([GridSearchCV(STUMP, {"max_depth": [1]}, cv=2, refit=False)], "refit=False"),
    ],
    ids=name_of,
)
def test_the_rest_is_refused_by_name(stages, words):
    with pytest.raises(export_sklearn.ExportError, match=words):
        export_sklearn.bytes_of(fitted(*stages))


@pytest.mark.parametrize(
    ("cells", "front", "words"),
    [
        (["a", None], [SimpleImputer(strategy="constant")], "None from NaN"),
        (["a", None, None], [SimpleImputer(strategy="most_frequent")], "None from NaN"),
        (["a", None, np.nan], [], "None from NaN"),
        (pd.date_range("2020", periods=2), [], "dates or times"),
    ],
)
def test_categories_that_rows_cannot_tell_apart_are_refused(cells, front, words):
    rows = pd.DataFrame({"a": np.resize(np.array(cells, object), len(LABELS))}, dtype=object)
    with pytest.raises(export_sklearn.ExportError, match=words):
        export_sklearn.bytes_of(fitted(*front, pre.OneHotEncoder(), STUMP, rows=rows))


def test_an_unfitted_stage_is_refused():
    pipeline = make_pipeline(SimpleImputer(), fitted(STUMP))
    with pytest.raises(export_sklearn.ExportError, match="SimpleImputer is not fitted"):
        export_sklearn.bytes_of(pipeline)
