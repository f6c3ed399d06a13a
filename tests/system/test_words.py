"""Rows hold the words that a model was trained on, and get its library's answers."""

import json

import export_sklearn
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import ROOT, assert_close, innet, labels_of, refusal

WORDS = {
    "plain": ["tcp", "udp", "icmp", 'say "a,b"', " padded"],
    "mixed": ["22", "443", "1", "other", "0"],
    "marks": ["NA", "None", "null", "-", "True"],
    "one number twice": ["1", "1.0", "01", "2", "3"],
}
LIBRARIES = ["xgboost", "lightgbm", "ordered", "histogram", "one-hot"]


def draw(words, name="kind", seed=0):
    """The last effect is that of a gap."""
    random = np.random.default_rng(seed)
    picks = random.integers(0, len(words) + 1, 300)
    frame = pd.DataFrame({"size": random.integers(0, 40, 300) * 1.0})
    frame[name] = pd.Categorical([[*words, None][pick] for pick in picks])
    return frame, np.array([3, -4, 8, 0, -9, 5, 14])[picks] + frame["size"] / 10


def train(library, frame, signal, path):
    """Returns what predicts."""
    name = frame.columns[1]
    if library == "xgboost":
        model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(frame, signal)
        path.write_bytes(model.get_booster().save_raw("json"))
        return model.predict
    if library in ("lightgbm", "ordered"):

        def prepared(rows):
            return rows.assign(**{name: rows[name].cat.as_ordered()}) if ordered else rows

        ordered = library == "ordered"
        model = lightgbm.LGBMRegressor(n_estimators=3, min_data_per_group=5, verbose=-1)
        model.fit(prepared(frame), signal).booster_.save_model(path)
        return lambda rows: model.predict(prepared(rows))
    encoder = OneHotEncoder(handle_unknown="ignore")
    model = HistGradientBoostingRegressor(max_iter=3)
    if library == "one-hot":
        front = make_column_transformer((encoder, [name]), remainder="passthrough")
        model = make_pipeline(front, DecisionTreeRegressor(max_depth=6))
    export_sklearn.export(model.fit(frame, signal), path)
    return model.predict


def predict(model, rows, *options):
    return innet("predict", model, "-", *options, input=rows.to_csv(index=False))


def schema_with(scratch, **members):
    features = [{"name": "size", "type": "u8"}, {"name": "kind", "type": "f32", **members}]
    (scratch / "schema.json").write_text(json.dumps({"features": features}))
    return ["--schema", scratch / "schema.json"]


@pytest.mark.parametrize("form", WORDS)
@pytest.mark.parametrize("library", LIBRARIES)
def test_words_gaps_and_unseen_words(library, form, tmp_path):
    model = tmp_path / "model"
    answers = train(library, *draw(WORDS[form]), model)
    rows, _ = draw(WORDS[form] + ([] if library == "xgboost" else ["unseen"]), seed=1)
    assert_close(predict(model, rows), answers(rows))


def test_xgboost_has_no_answer_for_an_unseen_word(tmp_path):
    train("xgboost", *draw(WORDS["plain"]), tmp_path / "model")
    message = refusal("predict", tmp_path / "model", "-", input="size,kind\n1,gre\n")
    assert 'line 2: feature "kind": "gre" is not one of its categories' in message


@pytest.mark.parametrize("library", LIBRARIES)
def test_codes_serve_unless_a_word_is_a_number(library, tmp_path):
    model = tmp_path / "model"
    frame, signal = draw(WORDS["plain"])
    answers = train(library, frame, signal, model)
    assert_close(predict(model, frame.assign(kind=frame["kind"].cat.codes)), answers(frame))
    train(library, *draw(["22", "443", "other"]), model)
    assert "not their codes" in refusal("predict", model, "-", input="size,kind\n1,2\n")


@pytest.mark.parametrize("library", ["lightgbm", "ordered", "histogram", "one-hot"])
@pytest.mark.parametrize(
    "numbers", [[443, 22, 100000], [0.1, 0.25, 7], np.float32([0.1, 0.7]), [True, False]], ids=str
)
def test_numbers_are_themselves(library, numbers, tmp_path):
    frame, signal = draw(list(numbers))
    answers = train(library, frame, signal, tmp_path / "model")
    assert_close(predict(tmp_path / "model", frame), answers(frame))


def test_a_packet_field_never_holds_a_word(tmp_path):
    model = tmp_path / "model"
    frame, signal = draw(WORDS["mixed"], "l4.dstport")
    answers = train("lightgbm", frame, signal, model)
    assert_close(predict(model, frame), answers(frame))
    train("lightgbm", *draw(WORDS["mixed"]), model)
    schema = schema_with(tmp_path, type="u16", field="l4.dstport")
    assert "l4.dstport does not hold" in refusal("verify", model, *schema)


@pytest.mark.parametrize("words", [WORDS["mixed"], [443, 22, 80]], ids=str)
def test_a_schema_gives_the_categories_that_xgboost_once_did_not_save(words, tmp_path):
    model = tmp_path / "model"
    frame, signal = draw(words)
    answers = train("xgboost", frame, signal, model)
    document = json.loads(model.read_text())
    del document["learner"]["gradient_booster"]["model"]["cats"]
    model.write_text(json.dumps(document))
    assert "does not save pandas categories" in innet("verify", model).stderr
    schema = schema_with(tmp_path, categories=frame["kind"].cat.categories.tolist())
    assert_close(predict(model, frame, *schema), answers(frame))


def test_words_that_are_not_ascii_are_right_or_refused(tmp_path):
    model = tmp_path / "model"
    frame, signal = draw(["é1", "éab", "Zürich", "tcp"])
    answers = train("xgboost", frame, signal, model)
    schema = []
    if json.loads(model.read_text())["version"] < [3, 4]:
        assert "not ASCII" in refusal("verify", model)
        schema = schema_with(tmp_path, categories=frame["kind"].cat.categories.tolist())
    assert_close(predict(model, frame, *schema), answers(frame))


def test_ordered_categories_that_could_be_either_feature(tmp_path):
    model = tmp_path / "model"
    frame, signal = draw([443, 22, 80])
    frame["size"] %= 3
    answers = train("ordered", frame, signal, model)
    assert "which features" in refusal("verify", model)
    schema = schema_with(tmp_path, categories=[22, 80, 443])
    assert_close(predict(model, frame, *schema), answers(frame))


def test_words_outlast_a_cascade_and_a_schema(tmp_path):
    frame, signal = draw(WORDS["mixed"])
    model = lightgbm.LGBMClassifier(n_estimators=3, min_data_per_group=5, verbose=-1)
    model.fit(frame, signal > 2).booster_.save_model(tmp_path / "model")
    classes = ["--classes", "0=False", "--classes", "1=True"]
    innet("cascade", tmp_path / "model", *classes, "-o", tmp_path / "named")
    rows, _ = draw([*WORDS["mixed"], "unseen"], seed=1)
    for schema in ([], schema_with(tmp_path)):
        done = predict(tmp_path / "named", rows, *schema)
        assert labels_of(done) == [str(label) for label in model.predict(rows)]


@pytest.mark.parametrize("name", ["v2-exported-words", "v2-saved-words", "v3-words"])
def test_stored_files_give_their_words(name):
    """Each is a model of `port == "443"`, among "22", "80" and 'o"ther'."""
    rows = 'port\n22\n443\n80\no"ther\n'
    done = innet("predict", ROOT / "tests/io/files" / f"innet-{name}.json", "-", input=rows)
    assert labels_of(done) == ["0", "1", "0", "0"]


def test_a_scaler_shows_that_it_was_given_float32(tmp_path):
    frame = pd.DataFrame({"x": np.float32([0.1, 0.7, 9])})
    model = make_pipeline(MinMaxScaler(), DecisionTreeClassifier()).fit(frame, [0, 1, 0])
    for float32, first_step in [(None, "round_to_f32"), (False, "multiply")]:
        export_sklearn.export(model, tmp_path / "model", float32=float32)
        assert json.loads((tmp_path / "model").read_text())["input_steps"][0][0][0] == first_step
