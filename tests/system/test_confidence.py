"""--scores and --confidence, against the libraries' predict_proba and on the real targets."""

import json
import math

import export_sklearn
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import switch
import test_estimators
import xdp_kernel
import xgboost
from cascades import example_cascade
from packets import PCAP_HEADER, ethernet, ipv4, pcap_records, reply, tcp
from sklearn import (
    base,
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    svm,
    tree,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from support import EXAMPLE, ROOT, innet, refusal, shared_case, table
from test_bmv2 import compile_p4, request_for
from xdp_kernel import TX, Program
from xdp_models import compile_xdp

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning", "ignore::UserWarning"
)

SMALL = {"n_estimators": 8, "max_depth": 3, "random_state": 0}
LIGHT = {**SMALL, "verbose": -1, "n_jobs": 1, "learning_rate": 0.4}
LIGHT_FOREST = {**LIGHT, "boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}


def scaled(*stages):
    return make_pipeline(StandardScaler(), *stages)


def name_of(value):
    last = value[-1] if hasattr(value, "steps") else value
    return type(last).__name__ if hasattr(last, "fit") else None


def saved(estimator, task, scratch):
    """The fitted estimator, new rows, and the arguments of `innet predict` for the two."""
    frame, target = test_estimators.draw(0, task)
    if isinstance(estimator, xgboost.XGBClassifier):
        target = np.unique(target, return_inverse=True)[1]
    estimator, path = base.clone(estimator).fit(frame, target), scratch / "model.json"
    if isinstance(estimator, xgboost.XGBModel):
        estimator.save_model(path)
    elif isinstance(estimator, lightgbm.LGBMModel):
        estimator.booster_.save_model(path)
    else:
        export_sklearn.export(estimator, path)
    rows, _ = test_estimators.draw(1, task)
    rows.to_csv(scratch / "rows.csv", index=False)
    (scratch / "schema.json").write_text(json.dumps({"features": test_estimators.FEATURES}))
    return estimator, rows, [path, scratch / "rows.csv", "--schema", scratch / "schema.json"]


def numbers(done):
    """The header, and all the columns after the label."""
    header, rows = table(done.stdout)
    return header, np.array([row[1:] for row in rows], float)


def check_against(expected, arguments, bound):
    """`bound` is the most that the confidence may be off by, or None if the model has none."""
    header, columns = numbers(innet("predict", *arguments, "--scores"))
    assert np.abs(columns - expected).max() < 1e-5
    if bound is None:
        assert "tables give no confidence for" in refusal("predict", *arguments, "--confidence")
        return header
    own, percents = numbers(innet("predict", *arguments, "--confidence"))
    assert own == ["label", "confidence"]
    winning = expected.max(axis=1)
    assert (percents[:, 0] / 100 <= winning + bound).all()
    assert ((percents[:, 0] + 1) / 100 > winning - bound).all()
    return header


EXACT, SUMS, SOFTMAX = 0, 1e-5, 0.006
# An estimator, and the bound on its confidence with two classes and with more.
BOTH = [
    (tree.DecisionTreeClassifier(max_depth=4), EXACT, EXACT),
    (tree.ExtraTreeClassifier(max_depth=4, class_weight="balanced"), EXACT, EXACT),
    (ensemble.RandomForestClassifier(5, random_state=0), SUMS, SUMS),
    (ensemble.ExtraTreesClassifier(**SMALL), SUMS, SUMS),
    (ensemble.GradientBoostingClassifier(**SMALL), SUMS, SOFTMAX),
    (ensemble.HistGradientBoostingClassifier(max_iter=8, learning_rate=0.5), SUMS, SOFTMAX),
    (xgboost.XGBClassifier(**SMALL), SUMS, SOFTMAX),
    (xgboost.XGBClassifier(booster="dart", rate_drop=0.3, **SMALL), SUMS, SOFTMAX),
    (xgboost.XGBRFClassifier(**SMALL), SUMS, SOFTMAX),
    (lightgbm.LGBMClassifier(**LIGHT), SUMS, SOFTMAX),
    (lightgbm.LGBMClassifier(**LIGHT_FOREST), SUMS, SOFTMAX),
    (linear_model.LogisticRegression(), SUMS, SOFTMAX),
    (scaled(decomposition.PCA(3), linear_model.LogisticRegressionCV(Cs=2, cv=2)), SUMS, SOFTMAX),
    (scaled(linear_model.SGDClassifier("log_loss", alpha=0.01, random_state=0)), SUMS, None),
    (scaled(linear_model.SGDClassifier("modified_huber", alpha=0.01, random_state=0)), SUMS, None),
    (discriminant_analysis.LinearDiscriminantAnalysis(), SUMS, SOFTMAX),
    (naive_bayes.GaussianNB(), SOFTMAX, SOFTMAX),
    (scaled(naive_bayes.BernoulliNB()), SOFTMAX, SOFTMAX),
    (make_pipeline(MinMaxScaler((0, 9), clip=True), naive_bayes.MultinomialNB()), SOFTMAX, SOFTMAX),
    (make_pipeline(MinMaxScaler((0, 9), clip=True), naive_bayes.ComplementNB()), SOFTMAX, SOFTMAX),
    (scaled(neighbors.KNeighborsClassifier()), None, None),
    (scaled(neighbors.KNeighborsClassifier(weights="distance", p=1)), None, None),
    (scaled(svm.SVC(kernel="linear", probability=True, random_state=0)), None, None),
]
CASES = [
    *((estimator, "binary", bound) for estimator, bound, _ in BOTH),
    *((estimator, "multi", bound) for estimator, _, bound in BOTH),
    (ensemble.GradientBoostingClassifier(loss="exponential", **SMALL), "binary", SUMS),
    (linear_model.LogisticRegression(solver="liblinear"), "binary", SUMS),
    (xgboost.XGBClassifier(objective="reg:logistic", **SMALL), "binary", SUMS),
    (xgboost.XGBClassifier(objective="multi:softmax", **SMALL), "multi", SOFTMAX),
    (xgboost.XGBClassifier(objective="multi:softprob", num_class=2, **SMALL), "binary", SOFTMAX),
    (xgboost.XGBClassifier(multi_strategy="multi_output_tree", **SMALL), "multi", SOFTMAX),
    (lightgbm.LGBMClassifier(sigmoid=0.3, **LIGHT), "binary", SUMS),
    (lightgbm.LGBMClassifier(sigmoid=2.5, **LIGHT_FOREST), "binary", SUMS),
    (lightgbm.LGBMClassifier(objective="multiclassova", sigmoid=1.7, **LIGHT), "multi", SUMS),
    (lightgbm.LGBMClassifier(objective="multiclassova", **LIGHT_FOREST), "multi", SUMS),
]


@pytest.mark.parametrize(("estimator", "task", "bound"), CASES, ids=name_of)
def test_the_probabilities_are_the_librarys(estimator, task, bound, tmp_path):
    estimator, rows, arguments = saved(estimator, task, tmp_path)
    header = check_against(estimator.predict_proba(rows), arguments, bound)
    if not isinstance(estimator, lightgbm.LGBMModel):  # Its file has no names.
        assert header == ["label", *map(str, estimator.classes_)]


@pytest.mark.parametrize(
    "name",
    [
        "sk-tree-gas",
        "sk-extratrees-iot",
        "sk-logistic-iot",
        "sk-bayes-landsat",
        "trap-sk-missing",
        "trap-sk-boosting",
        "trap-xgb-early-stop",
        "trap-lgbm-zero-is-missing",
        "lgbm-binary-cicids",
    ],
)
def test_shared_models(name, tmp_path):
    folder, (model, *schema) = shared_case(name, tmp_path)
    rows = pd.read_csv(folder / "rows.csv", dtype=str).head(500)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    if "lgbm" in name:
        expected = lightgbm.Booster(model_file=model).predict(rows.to_numpy(float))
    elif "xgb" in name:
        estimator = xgboost.XGBClassifier()
        estimator.load_model(model)
        expected = estimator.predict_proba(rows.to_numpy(float))
    else:
        expected = joblib.load(folder / "model.joblib").predict_proba(rows.to_numpy(float))
    if expected.ndim == 1:
        expected = np.column_stack([1 - expected, expected])
    check_against(expected, [model, tmp_path / "rows.csv", *schema], SOFTMAX)


@pytest.mark.parametrize(
    ("estimator", "task", "cause"),
    [
        (svm.LinearSVC(), "multi", "only margins, as in an SVM"),
        (scaled(svm.SVC(kernel="linear")), "multi", "only margins, as in an SVM"),
        (linear_model.SGDClassifier(), "binary", "only margins"),
        (linear_model.RidgeClassifier(), "binary", "ridge"),
        (xgboost.XGBClassifier(objective="binary:hinge", **SMALL), "binary", "hinge"),
        (xgboost.XGBClassifier(objective="binary:logitraw", **SMALL), "binary", "raw"),
        (ensemble.IsolationForest(n_estimators=3), "real", "isolation forest"),
        (cluster.KMeans(3), "real", "k-means gives only a label"),
        (tree.DecisionTreeRegressor(max_depth=2), "real", "values, not classes"),
    ],
    ids=name_of,
)
def test_a_model_with_no_probabilities_is_refused(estimator, task, cause, tmp_path):
    _, _, arguments = saved(estimator, task, tmp_path)
    for flag in ("--scores", "--confidence"):
        message = refusal("predict", *arguments, flag)
        assert "model.json: the model has no probabilities" in message and cause in message


@pytest.mark.parametrize(
    ("estimator", "task", "version", "is_known"),
    [
        (ensemble.RandomForestClassifier(**SMALL), "multi", "1.3.0", True),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), "binary", "1.3.0", True),
        (ensemble.GradientBoostingClassifier(**SMALL), "multi", "1.3.0", True),
        (ensemble.GradientBoostingClassifier(**SMALL), "binary", "1.9.1", False),
        (linear_model.LogisticRegression(), "multi", "1.10.0", True),
        (linear_model.LogisticRegression(), "multi", "1.7.2", False),
        (linear_model.SGDClassifier("log_loss"), "binary", "1.9.1", False),
        (tree.DecisionTreeClassifier(max_depth=3), "multi", None, False),
    ],
    ids=name_of,
)
def test_an_old_file_gives_scores_only_if_it_says_enough(
    estimator, task, version, is_known, tmp_path
):
    estimator, rows, arguments = saved(estimator, task, tmp_path)
    model = json.loads(arguments[0].read_text()) | {"version": 2}
    for member in ("probability", "steepness", "source"):
        model.pop(member, None)
    if version:
        model["source"] = f"scikit-learn {version} {type(estimator).__name__}"
    arguments[0].write_text(json.dumps(model))
    if is_known:
        check_against(estimator.predict_proba(rows), arguments, SOFTMAX)
    else:
        innet("predict", *arguments)
        assert "export it or train it again" in refusal("predict", *arguments, "--scores")


def test_a_row_beyond_the_tables_gets_the_models_own_probabilities(tmp_path):
    """With no schema, a column that is named like a packet field may hold what the field cannot."""
    frame = pd.DataFrame({"ip.ttl": np.arange(-20, 300)})
    names = np.array(["a,b", 'say "x"'])[np.random.default_rng(0).integers(0, 2, len(frame))]
    forest = ensemble.RandomForestClassifier(**SMALL).fit(frame, names)
    export_sklearn.export(forest, tmp_path / "model")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    arguments = [tmp_path / "model", tmp_path / "rows.csv"]
    assert check_against(forest.predict_proba(frame), arguments, SUMS)[1:] == ["a,b", 'say "x"']


def trained(scratch, *options):
    """The arguments that name a model of the example's rows."""
    schema = ["--schema", EXAMPLE / "schema.json"]
    label = table((EXAMPLE / "rows.csv").read_text())[0][-1]
    innet("train", EXAMPLE / "rows.csv", *schema, "--label", label, *options, "-o", scratch / "m")
    return [scratch / "m", *schema]


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        (["tree", "--max-depth", 1], tree.DecisionTreeClassifier(max_depth=1)),
        (["bayes"], naive_bayes.GaussianNB()),
    ],
    ids=["tree", "bayes"],
)
def test_innets_own_trainers_give_what_scikit_learns_do(options, estimator, tmp_path):
    model, *schema = trained(tmp_path, "--model", *options)
    rows = pd.read_csv(EXAMPLE / "rows.csv").to_numpy()
    expected = estimator.fit(rows[:, :-1], rows[:, -1]).predict_proba(rows[:, :-1])
    _, columns = numbers(innet("predict", model, EXAMPLE / "rows.csv", *schema, "--scores"))
    assert np.abs(columns - expected).max() < 1e-5


def test_a_cascade_names_its_model_that_has_no_probabilities(tmp_path):
    message = refusal("predict", example_cascade(tmp_path), EXAMPLE / "rows.csv", "--scores")
    assert 'group "rest": group "rest": the first model: its scores are only margins' in message


def test_a_packet_with_no_label_gets_empty_cells(tmp_path):
    model, *schema = trained(tmp_path, "--model", "forest", "--trees", 3, "--max-depth", 2)
    frames = [ethernet(0x0806, bytes(28)), ethernet(0x0800, ipv4(6, tcp(1024, 80, 2)))]
    (tmp_path / "two.pcap").write_bytes(PCAP_HEADER + pcap_records(frames))
    done = innet("predict", model, tmp_path / "two.pcap", *schema, "--scores", "--confidence")
    header, (blank, (label, confidence, *scores)) = table(done.stdout)
    assert header == ["label", "confidence", "0", "1", "2", "3"]
    assert blank == [""] * 6
    assert int(confidence) == math.floor(100 * float(scores[int(label)]) + 1e-6)


@pytest.mark.parametrize(
    "options",
    [
        ["cuda"],
        ["microc"],
        ["p4-v1model", "--nested-ifs"],
        ["p4-v1model", "--headroom", "auto"],
        ["p4-v1model", "--decision", "votes"],
    ],
)
def test_what_gives_no_confidence_says_so(options, tmp_path):
    arguments = [*trained(tmp_path, "--model", "tree"), "--confidence", "-o", tmp_path / "out"]
    assert "no confidence" in refusal("compile", *arguments, "--target", *options)


def on_the_example(estimator, scratch):
    """The arguments for a model of the example's features, its rows, and the host's answers."""
    rows = pd.read_csv(EXAMPLE / "rows.csv")
    random = np.random.default_rng(0)
    noisy = np.where(
        random.random(len(rows)) < 0.3, random.integers(0, 4, len(rows)), rows.iloc[:, -1]
    )
    export_sklearn.export(base.clone(estimator).fit(rows.iloc[:, :-1], noisy), scratch / "model")
    arguments = [scratch / "model", "--schema", EXAMPLE / "schema.json", "--confidence"]
    done = innet("predict", arguments[0], EXAMPLE / "rows.csv", *arguments[1:])
    answers = [(int(label), int(percent)) for label, percent in table(done.stdout)[1]]
    assert len(set(answers)) > 8
    return arguments, table((EXAMPLE / "rows.csv").read_text())[1], answers


ON_TARGETS = [
    tree.DecisionTreeClassifier(max_depth=5, random_state=0),
    ensemble.RandomForestClassifier(**SMALL),
    ensemble.GradientBoostingClassifier(learning_rate=0.5, **SMALL),
]


@pytest.mark.parametrize("estimator", ON_TARGETS, ids=name_of)
def test_the_kernel_computes_the_hosts_confidence(kernel, estimator, tmp_path):
    arguments, rows, answers = on_the_example(estimator, tmp_path)
    path = compile_xdp(arguments, tmp_path / "out")
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["verdict"]["confidence"]["epsilon"] <= SOFTMAX
    assert "\nconfidence: " in report["verdict"]["description"]
    # A reply has only the label, so this copy of the program replies with the next slot.
    source = (tmp_path / "out" / "main.c").read_text()
    label, both = "bswap32(slot[FEATURES])", "bswap32(slot[FEATURES] << 8 | slot[FEATURES + 1])"
    assert source.count(label) == 1
    (tmp_path / "both.c").write_text(source.replace(label, both))
    with Program(path) as plain, Program(xdp_kernel.build(tmp_path / "both.c")) as changed:
        for row, answer in zip(rows, answers, strict=True):
            request = request_for(report["features"], row)
            assert plain.run(request) == (TX, reply(bytes([0, 0, 0, answer[0]])))
            assert changed.run(request) == (TX, reply(bytes([0, 0, *answer])))


@pytest.mark.skipif(switch.why_unavailable() is not None, reason=str(switch.why_unavailable()))
def test_bmv2_computes_the_hosts_confidence(tmp_path):
    """One of the program's two controls is a forest, and the other has a softmax."""
    expected, commands = [], ""
    for name, estimator in zip(("first", "second"), ON_TARGETS[1:], strict=True):
        arguments, rows, answers = on_the_example(estimator, tmp_path)
        report = compile_p4([*arguments, "--name", name], tmp_path / name)
        commands += (tmp_path / name / "commands.txt").read_text()
        expected.append([percent for _, percent in answers])
    (tmp_path / "commands.txt").write_text(commands)
    program = (ROOT / "tests" / "system" / "embedding.p4").read_text()
    (tmp_path / "main.p4").write_text(program.replace(".label;", ".confidence;"))
    packets = [request_for(report["features"], row)[-8:] + bytes(2) for row in rows]
    _, forwarded = switch.run_switch(tmp_path, packets, len(packets))
    assert [tuple(packet[-2:]) for packet in forwarded] == list(zip(*expected, strict=True))

    requests = [request_for(report["features"], row) for row in rows]
    # With no policy, nothing reads the confidence, and p4c says so.
    replies, _ = switch.run_switch(tmp_path / "second", requests, len(requests), may_warn=True)
    assert replies == [reply(bytes([0, 0, 0, label])) for label, _ in answers]
