"""With no schema and no flag, innet gives the library's answer for the rows that pandas saved."""

import json
import re
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from frames import GAPS, MODELS, WORDS, labels, save, save_rows, traffic
from lightgbm import LGBMClassifier
from sklearn.linear_model import LinearRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor
from support import ROOT, assert_close, innet, labels_of, refusal, table, write_schema
from xgboost import XGBClassifier


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", MODELS)
def test_every_library_on_a_frame_as_people_hold_it(kind, seed, tmp_path):
    make, left_out = MODELS[kind]
    frame, classes = traffic(seed)
    model = make().fit(frame.drop(columns=left_out), classes)
    rows = pd.concat([frame[:200], traffic(seed + 10, 300)[0]])
    expected = labels(model, rows.drop(columns=left_out))
    assert len(set(expected)) > 1
    assert labels_of(innet("predict", save(model, tmp_path), save_rows(rows, tmp_path))) == expected


@pytest.mark.parametrize("kind", ["lightgbm", "scaled forest", "logistic"])
def test_tables_on_doubles_are_proved_and_give_the_librarys_labels(kind, tmp_path):
    frame, classes = traffic(3)
    frame = frame[["rate", "source address", "time"]]
    model = MODELS[kind][0]().fit(frame, classes)
    path, rows = save(model, tmp_path), save_rows(frame, tmp_path)
    assert innet("verify", path).stdout.count("equivalent") == 1
    assert labels_of(innet("predict", path, rows, "--match", "ternary")) == labels(model, frame)


def test_a_cascade_joins_libraries_that_read_floats_and_doubles(tmp_path):
    frame, classes = traffic(4)
    frame = frame.drop(columns=WORDS)
    first = XGBClassifier(n_estimators=5).fit(frame, classes > 0)
    second = LGBMClassifier(n_estimators=5, verbose=-1).fit(frame, (classes > 1).astype(int))
    frame = frame[frame["ip.len"].between(0, 1500)]
    joined = tmp_path / "joined.json"
    groups = ["--group", f"1={save(second, tmp_path)}", "--classes", "0=none"]
    innet("cascade", save(first, tmp_path), *groups, "-o", joined)
    expected = np.where(first.predict(frame) == 1, labels(second, frame), "none").tolist()
    assert labels_of(innet("predict", joined, save_rows(frame, tmp_path))) == expected


def test_a_value_far_from_the_training_rows_has_the_librarys_answer(tmp_path):
    chance = np.random.default_rng(1)
    classes = np.arange(200) % 2
    frame = pd.DataFrame({"bytes": chance.normal(60 + 30 * classes, 1 + classes), "x": classes / 3})
    rows = pd.DataFrame({"bytes": [60, 9000, 90, -1e12, 1e30, 61], "x": [0, 0, 1, 1e20, 0, 0.1]})
    rows_file = save_rows(rows, tmp_path)
    for model in GaussianNB(), SGDClassifier(random_state=0):
        path = save(model.fit(frame, classes), tmp_path)
        assert labels_of(innet("predict", path, rows_file)) == labels(model, rows)
        assert labels_of(innet("predict", path, rows_file, "--match", "range")) == labels(
            model, rows
        )
    model = LinearRegression().fit(frame, frame["bytes"] * 3)
    rows = rows[rows["bytes"].abs() < 1e20]
    done = innet("predict", save(model, tmp_path), save_rows(rows, tmp_path))
    assert_close(done, model.predict(rows), 1e-12)


def test_a_switch_gets_tables_for_every_value_of_a_field(tmp_path):
    classes = np.arange(200) % 2
    frame = pd.DataFrame({"ip.len": 60 + 30 * classes + np.arange(200) // 198})
    model = GaussianNB().fit(frame, classes)
    path = save(model, tmp_path)
    innet("compile", path, "--target", "p4-v1model", "-o", tmp_path / "out")
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["features"] == [{"name": "ip.len", "type": "u16", "field": "ip.len"}]


def test_a_schema_with_other_names_must_say_what_they_stand_for(tmp_path):
    frame, classes = traffic(5)
    frame = frame[["source address", "rate"]]
    model = LGBMClassifier(n_estimators=5, verbose=-1).fit(frame, classes)
    path, schema = save(model, tmp_path), tmp_path / "schema.json"
    rows = save_rows(frame.set_axis(["from", "Rate"], axis=1), tmp_path)

    def with_features(*features):
        schema.write_text(json.dumps({"features": [{"type": "f64"} | own for own in features]}))
        return "predict", path, rows, "--schema", schema

    said = refusal(*with_features({"name": "from"}, {"name": "Rate"}))
    assert '"from"' in said and '"stands_for": "source_address"' in said
    swapped = {"name": "from", "stands_for": "rate"}, {"name": "Rate"}
    assert "in the model's order" in refusal(*with_features(*swapped))
    stated = {"name": "from", "stands_for": "source address"}, {"name": "Rate"}
    assert labels_of(innet(*with_features(*stated))) == labels(model, frame)

    save(model.fit(frame.to_numpy(), classes), tmp_path)
    done = innet(*with_features({"name": "from"}, {"name": "Rate"}))
    assert labels_of(done) == [str(k) for k in model.booster_.predict(frame.to_numpy()).argmax(1)]


def test_nearest_neighbours_are_approximate_only_on_request(tmp_path):
    chance = np.random.default_rng(1)
    points = pd.DataFrame(chance.normal(size=(4400, 4)), columns=list("abcd"))
    classes = (points.sum(axis=1) + chance.normal(size=len(points)) > 0).astype(int)
    model = KNeighborsClassifier().fit(points[:400], classes[:400])
    path, new = save(model, tmp_path), points[2400:]
    rows, expected = save_rows(new, tmp_path), labels(model, new)
    assert labels_of(innet("predict", path, rows)) == expected
    target = ["--target", "p4-v1model", "-o", tmp_path / "out"]
    assert "--mapping encode" in refusal("compile", path, *target)
    assert "--mapping encode" in refusal("verify", path)

    sample = ["--sample", save_rows(points[400:2400], tmp_path, "sample.csv")]
    for options in [], sample:
        options = [*options, "--mapping", "encode", "--max-entries", "2000"]
        done = innet("predict", path, rows, *options)
        different = np.count_nonzero(np.array(labels_of(done)) != expected)
        assert different > 100
        assert f"differ from the model on {different} of 2000 rows" in done.stderr
        said = innet("compile", path, *target, *options).stdout
        count, tried = map(int, re.search(r"differs on (\d+) of (\d+) rows", said).groups())
        share = different / len(new)
        assert abs(count / tried - share) < 3 * (share * (1 - share) / tried) ** 0.5


@pytest.mark.parametrize("target", ["p4-tna", "microc"])
def test_a_narrow_target_prints_a_schema_that_serves(target, tmp_path):
    frame, classes = traffic(6)
    frame = frame[["source address", "jitter"]]
    model = LGBMClassifier(n_estimators=1, num_leaves=8, verbose=-1).fit(frame, classes > 0)
    command = ["compile", save(model, tmp_path), "--target", target, "-o", tmp_path / "out"]
    said = refusal(*command)
    assert '"source_address" is an f64' in said
    schema = tmp_path / "schema.json"
    schema.write_text(said[said.index("{") :])
    assert [f["type"] for f in json.loads(schema.read_text())["features"]] == ["u32", "f32"]
    innet(*command, "--schema", schema)


def test_training_takes_doubles_and_missing_integers(tmp_path):
    frame, _ = traffic(7)
    frame = frame[["time", *GAPS]].copy()
    frame["label"] = (frame["time"] > 1.7e9 + 20).astype(int) + 2 * frame["tcp.flags"].isna()
    schema = write_schema(tmp_path / "schema.json", ["time", "tcp.flags"], ["f64", "u8"])
    schema.write_text(schema.read_text().replace('"u8"', '"u8", "absent": "missing"'))
    rows, model = save_rows(frame, tmp_path), tmp_path / "model.json"
    innet("train", rows, "--schema", schema, "--model", "tree", "-o", model)
    assert labels_of(innet("predict", model, rows)) == [str(label) for label in frame["label"]]


def test_training_keeps_the_resolution_of_times(tmp_path):
    frame = traffic(9)[0][["time"]].copy()
    frame["label"] = (frame["time"] > 1.7e9 + 20).astype(int)
    rows, model = save_rows(frame, tmp_path), tmp_path / "model.json"
    innet("train", rows, "--model", "tree", "-o", model)
    assert labels_of(innet("predict", model, rows)) == [str(label) for label in frame["label"]]


def test_a_regressor_keeps_small_values_beside_large_ones(tmp_path):
    frame = traffic(10)[0][["rate", "jitter"]]
    model = DecisionTreeRegressor().fit(frame, 1.3 * 10 ** (12 * frame["rate"]))
    done = innet("predict", save(model, tmp_path), save_rows(frame, tmp_path))
    assert np.abs(np.array(table(done.stdout)[1], float)[:, 0] - model.predict(frame)).max() < 1e-3


def test_flags_of_twelve_bits_are_the_numbers_that_the_library_saw(tmp_path):
    frame = pd.DataFrame({"tcp.flags": [0x002, 0x102, 0x010] * 40})
    model = LGBMClassifier(n_estimators=5, verbose=-1).fit(frame, [0, 1, 0] * 40)
    rows = save_rows(frame.map("{:#06x}".format), tmp_path)
    assert labels_of(innet("predict", save(model, tmp_path), rows)) == ["0", "1", "0"] * 40


def test_the_exporter_replaces_only_an_innet_model(tmp_path):
    joblib.dump(GaussianNB().fit([[0], [1]], [0, 1]), tmp_path / "m.joblib")
    (tmp_path / "own.json").write_text("{}")
    command = [sys.executable, ROOT / "tools" / "export_sklearn.py", "m.joblib", "-o"]
    statuses = [
        subprocess.run([*command, name], cwd=tmp_path, capture_output=True).returncode
        for name in ("own.json", "m.json", "m.json")
    ]
    assert statuses == [2, 0, 0]
    assert (tmp_path / "own.json").read_text() == "{}"
