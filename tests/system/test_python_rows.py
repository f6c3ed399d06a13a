"""Arrays and frames as users hold them, against the estimators' own answers."""

import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from frames import MODELS, traffic
from package import innet
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

NAMES = ["length", "port", "gap"]
X = np.random.default_rng(0).integers(0, 120, (600, 3))
Y = (X[:, 0] // 40 + (X[:, 1] > X[:, 2])) % 3
FRAME = pd.DataFrame(X, columns=NAMES)
FOREST = RandomForestClassifier(5, max_depth=6, random_state=0).fit(FRAME, Y)
EXPECTED = FOREST.predict(FRAME)


def schema(kind, **more):
    return {"features": [{"name": name, "type": kind, **more} for name in NAMES]}


@pytest.fixture(scope="module", params=[None, schema("u8")], ids=["floats", "integers"])
def model(request):
    return innet.load(FOREST, request.param)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    **{kind: X.astype(kind) for kind in [*"bBhHiIlLqQefdgO", ">f8", ">i4"]},
    "by columns": np.asfortranarray(X, float),
    "every other": np.repeat(X.astype("f4"), 2, axis=1)[:, ::2],
    "backwards": X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned(X.astype(float)),
    "records": FRAME.astype({"port": "u1"}).to_records(),
    "lists": X.tolist(),
    "text": X.astype(str),
    "dict": {name: list(FRAME[name]) for name in reversed(NAMES)},
    "pandas": FRAME,
    "no names": pd.DataFrame(X),
    "other columns": FRAME[NAMES[::-1]].assign(when=pd.Timestamp(0), who=[[]] * len(X)),
    "other case": FRAME.rename(columns=lambda name: f" {name.upper()}"),
    "nullable": FRAME.convert_dtypes(),
    "arrow-backed": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "categories": FRAME.astype("category"),
    "polars": pl.from_pandas(FRAME),
    "chunks": pl.concat([pl.from_pandas(FRAME[:7]), pl.from_pandas(FRAME[7:])], rechunk=False),
    "arrow": pl.from_pandas(FRAME).to_arrow(),
    "arrow batch": pa.RecordBatch.from_pandas(FRAME[NAMES[::-1]]),
    "structs": pl.from_pandas(FRAME[NAMES[::-1]]).to_struct(),
    "128 bits": pl.from_pandas(FRAME).cast(pl.Int128),
    "dicts": FRAME[NAMES[::-1]].to_dict("records"),
    "named tuples": list(FRAME[NAMES[::-1]].itertuples()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_rows(model, form):
    labels = model.predict(FORMS[form])
    assert labels.dtype == EXPECTED.dtype and np.array_equal(labels, EXPECTED)
    assert np.allclose(model.predict_proba(FORMS[form]), FOREST.predict_proba(FRAME), atol=1e-6)


def test_one_row_and_none(model):
    for row in (X[7], X[7:8], list(X[7]), FRAME.iloc[7][::-1], dict(FRAME.iloc[7]), FRAME[7:8]):
        assert list(model.predict(row)) == [EXPECTED[7]]
    for nothing in (X[:0], np.empty((0, 3)), FRAME[:0]):
        assert model.predict(nothing).shape == (0,)
        assert model.predict_proba(nothing).shape == (0, 3)


@pytest.mark.filterwarnings("ignore::innet.Note")
@pytest.mark.parametrize("name", MODELS)
def test_decimals_gaps_and_words(name):
    make, left_out = MODELS[name]
    (known, labels), (frame, _) = traffic(1), traffic(2)
    estimator = make().fit(known.drop(columns=left_out), labels)
    expected = estimator.predict(frame.drop(columns=left_out))
    model = innet.load(estimator)
    reordered = frame.assign(proto=frame["proto"].cat.reorder_categories(["udp", "icmp", "tcp"]))
    as_text = frame.astype({"proto": str, "service": object})
    for rows in (frame, reordered, as_text, pl.from_pandas(frame), frame.convert_dtypes()):
        assert np.array_equal(model.predict(rows), expected)


def test_every_mark_of_a_missing_value():
    gaps = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    frame = pd.DataFrame(gaps, columns=NAMES)
    estimator = xgboost.XGBClassifier(n_estimators=5).fit(frame, np.isnan(gaps).sum(axis=1) % 2)
    forms = [gaps, frame.astype("Int64"), pl.from_pandas(frame), np.ma.array(X, mask=frame.isna())]
    forms.append(np.where(np.isnan(gaps), None, X).tolist())
    for given in (None, schema("u8", absent="missing")):
        for rows in forms:
            assert np.array_equal(
                innet.load(estimator, given).predict(rows), estimator.predict(frame)
            )
    for kind in ("u8", "f32"):
        zeroed = innet.load(estimator, schema(kind, absent="zero"))
        assert np.array_equal(zeroed.predict(gaps), estimator.predict(frame.fillna(0)))
    with pytest.raises(innet.Error, match=r"row \d+: .* 0 and missing differently"):
        fields = ["ip.len", "l4.dstport", "tcp.flags"]
        stated = schema("u16")
        for feature, field in zip(stated["features"], fields, strict=True):
            feature["field"] = field
        innet.load(estimator, stated).predict(np.where([False, True, False], gaps, X))


def test_a_missing_category_is_missing_in_every_frame():
    frame = pd.DataFrame({"proto": pd.Categorical(["tcp", "udp", None] * 30)})
    estimator = xgboost.XGBClassifier(enable_categorical=True).fit(frame, [0, 0, 1] * 30)
    for rows in (frame, pa.Table.from_pandas(frame), pl.from_pandas(frame)):
        assert list(innet.load(estimator).predict(rows)) == [0, 0, 1] * 30


def test_categories_and_labels_that_no_double_holds():
    frame = pd.DataFrame({"id": [2**60, 2**60 + 1, 5]})
    encoder = OneHotEncoder(handle_unknown="ignore")
    model = innet.load(make_pipeline(encoder, DecisionTreeClassifier()).fit(frame, [0, 1, 2]))
    gaps = pd.DataFrame({"id": pd.array([*frame["id"], None], "Int64")})
    for rows in (frame, frame.to_numpy(), gaps, pl.from_pandas(gaps), pa.Table.from_pandas(gaps)):
        assert list(model.predict(rows)[:3]) == [0, 1, 2]
    trained = innet.train(frame.assign(x=[1, 2, 3]), label="id", model="tree")
    assert list(trained.predict([1, 2, 3])) == list(frame["id"])


def test_columns_whose_names_are_numbers_or_tuples():
    numbered = pd.DataFrame(X)
    levels = numbered.set_axis(pd.MultiIndex.from_product([["packet"], NAMES]), axis=1)
    for frame in (numbered, levels):
        shuffled = frame.iloc[:, [2, 0, 1]]
        estimator = xgboost.XGBClassifier(n_estimators=3).fit(shuffled, Y)
        assert np.array_equal(innet.load(estimator).predict(frame), estimator.predict(shuffled))


def test_categories_that_are_numbers():
    frame = pd.DataFrame({"port": pd.Categorical(X[:, 0] % 3 + 1), "length": X[:, 1]})
    estimator = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True).fit(
        frame, X[:, 0] % 3
    )
    model = innet.load(estimator)
    assert np.array_equal(model.predict(frame), estimator.predict(frame))
    assert np.array_equal(model.predict(frame.to_numpy(float)), estimator.predict(frame))

    frame["port"] = frame["port"].cat.rename_categories(["1", "2", "other"])
    model = innet.load(estimator.fit(frame, X[:, 0] % 3))
    with pytest.raises(innet.Error, match="either those or their codes; give a data frame"):
        model.predict(X[:, :2] % 3)


@pytest.mark.parametrize(
    "classes",
    [[-1, 0, 7], [0.0, 1.0, 2.0], ["1", "2", "3"], ["a b", "=c", "é\n"], [False, True, True]],
)
def test_labels_keep_their_type(classes, tmp_path):
    estimator = DecisionTreeClassifier(max_depth=5).fit(X, np.array(classes)[Y])
    model = innet.load(estimator)
    for own in (model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert own.predict(X).dtype == estimator.classes_.dtype
        assert np.array_equal(own.predict(X), estimator.predict(X))
    model.save(tmp_path / "model.json")
    saved = innet.load(tmp_path / "model.json").predict(X)
    assert list(map(str, saved)) == list(map(str, estimator.predict(X)))


def test_values_have_their_librarys_shape():
    tree, pca = DecisionTreeRegressor(max_depth=4).fit(X, Y), PCA(2).fit(X)
    np.testing.assert_allclose(innet.load(tree).predict(X), tree.predict(X), atol=1e-5)
    np.testing.assert_allclose(innet.load(pca).predict(X), pca.transform(X), atol=1e-3)
    narrow = DecisionTreeClassifier().fit(X[:, :1], Y)
    for column in (X[:, 0], X[:, 0].astype(object), pd.Series(X[:, 0])):
        assert np.array_equal(innet.load(narrow).predict(column), narrow.predict(X[:, :1]))
    with pytest.raises(innet.Error, match="no probabilities"):
        innet.load(tree).predict_proba(X)


def test_training_rows_say_what_an_absent_port_is():
    def absent(estimator, rows):
        return innet.load(estimator, rows).schema["features"][0]["absent"]

    whole = pd.DataFrame({"l4.dstport": [0, 443, 443, 443]})
    gaps = pd.DataFrame({"l4.dstport": [0, 443, np.nan, np.nan]})
    plain, with_gaps = (DecisionTreeClassifier().fit(rows, [0, 1, 1, 1]) for rows in (whole, gaps))
    with pytest.raises(innet.Error, match="0 and missing differently"):
        innet.compile(plain, "p4-v1model")
    assert innet.compile(innet.load(plain, whole), "p4-v1model").verdict
    assert absent(plain, whole) == "assumed_zero"
    assert absent(with_gaps, gaps) == "missing"
    imputed = make_pipeline(SimpleImputer(strategy="constant", fill_value=443), plain)
    assert absent(imputed.fit(gaps, [0, 1, 1, 1]), whole) == "unknown"


def test_a_schema_from_a_frame_never_rounds():
    frame = FRAME.assign(gap=X[:, 2] / 7, port=X[:, 1].astype("u1"), label=Y)
    estimator = LogisticRegression(max_iter=500).fit(frame[NAMES], Y)
    model = innet.load(estimator, frame)
    assert [own["type"] for own in model.schema["features"]] == ["u16", "u8", "f64"]
    beyond = frame.assign(length=X[:, 0] - 60.5)
    assert np.array_equal(model.predict(beyond), estimator.predict(beyond[NAMES]))

    columns = {"ip.len": [40], "rate": np.float32([0.1]), "time": [0.1], "on": [True], "d": [-1]}
    inferred = innet.infer_schema(pd.DataFrame(columns))["features"]
    assert [own["type"] for own in inferred] == ["u16", "f32", "f64", "u1", "i16"]
    assert inferred[0]["field"] == "ip.len"


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (X[:, :2], ValueError, "there are 2 columns, but the model has 3 features"),
        (X.T.astype("f4", order="C"), ValueError, "there are 600 columns"),
        (X[:, 0], ValueError, "there are 600 columns"),
        (X[None], ValueError, "two dimensions, and these have 3"),
        (np.array(5.0), ValueError, "two dimensions, and these have 0"),
        ([[1, 2, 3], [4]], ValueError, "same length"),
        ({"length": [1], "port": [1], "gap": [1, 2]}, ValueError, "one value for each row"),
        (FRAME.rename(columns={"gap": "pause"}), ValueError, 'no column for "gap"'),
        (pd.concat([FRAME, FRAME["gap"]], axis=1), ValueError, 'two columns are named "gap"'),
        (FRAME.assign(port="web"), ValueError, 'row 0: feature "port": "web" is not a number'),
        (FRAME.assign(gap=pd.Timestamp(0)), TypeError, "column 'gap': .* neither numbers nor text"),
        (X.astype(complex), TypeError, "neither numbers nor text"),
        (np.r_[X, [[0, 1e300, 0]]], ValueError, 'row 600: feature "port": .* outside its type'),
        (sparse.csr_array(X), TypeError, "sparse"),
        (dask.dataframe.from_pandas(FRAME), TypeError, "not dask"),
        (pl.from_pandas(FRAME).lazy(), TypeError, "LazyFrame"),
        (None, TypeError, "not NoneType"),
        ("absent.csv", FileNotFoundError, "absent.csv"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(model, rows, error, message):
    with pytest.raises(error, match=message):
        model.predict(rows)
    assert np.array_equal(model.predict(X), EXPECTED)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("threads", [1, 3])
def test_many_rows_keep_their_order_and_name_the_first_bad_one(threads, order):
    model = innet.load(FOREST, schema("u8"), threads=threads)
    rows = np.tile(X, (100, 1)).astype(float, order=order)
    assert np.array_equal(model.predict(rows), np.tile(EXPECTED, 100))
    rows[[40_959, 40_960, 59_000], 1] = 0.5
    with pytest.raises(innet.Error, match='row 40959: feature "port"'):
        model.predict(rows)


@pytest.mark.parametrize("wrap", [np.asarray, np.asfortranarray, pd.DataFrame, pl.DataFrame])
def test_rows_are_not_copied(wrap):
    wide = np.random.default_rng(2).random((20_000, 60))
    model = innet.load(DecisionTreeClassifier(max_depth=2).fit(wide[:600], Y))
    rows = wrap(wide)
    with pytest.warns(innet.Note, match="in order") if wrap is pl.DataFrame else np.errstate():
        tracemalloc.start()  # NumPy reports its arrays to it.
        model.predict(rows)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < wide.nbytes / 10


def test_threads_share_a_model():
    model = innet.load(FOREST)
    with ThreadPoolExecutor(4) as pool:
        for answer in pool.map(lambda _: (model.predict_proba(FRAME), model.predict(X)), range(16)):
            assert np.array_equal(answer[1], EXPECTED)
            assert np.allclose(answer[0], FOREST.predict_proba(FRAME), atol=1e-6)


def test_a_frame_may_hold_anything_in_a_column_that_the_pipeline_drops():
    times = pd.date_range("2020", periods=len(X))
    rows = FRAME.assign(id=[f"flow {i}" for i in FRAME.index], time=times)
    front = make_column_transformer(("passthrough", NAMES))
    pipeline = make_pipeline(front, DecisionTreeClassifier(random_state=0)).fit(rows, Y)
    for model in (innet.load(pipeline), pickle.loads(pickle.dumps(innet.load(pipeline, rows)))):
        assert (model.predict(rows) == pipeline.predict(rows)).all()
