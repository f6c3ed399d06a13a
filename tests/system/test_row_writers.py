"""Rows as NumPy, pandas and Zeek write them, against a model of what pandas reads from them."""

import io

import export_sklearn
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from support import innet, labels_of

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.integers(0, 9, (60, 3))
LABELS = (VALUES[:, 0] > 4) + 2 * (VALUES[:, 2] > VALUES[:, 1])


def check(frame, text, scratch, *front):
    model = make_pipeline(*front, DecisionTreeClassifier(random_state=0)).fit(frame, LABELS)
    export_sklearn.export(model, scratch / "model")
    done = innet("predict", scratch / "model", "-", input=text)
    assert labels_of(done) == [str(label) for label in model.predict(frame)]


def check_training(text, scratch, *options):
    innet("train", "-", "--model", "tree", *options, "-o", scratch / "trained", input=text)
    done = innet("predict", scratch / "trained", "-", input=text)
    assert np.mean(np.array(labels_of(done), float) == LABELS) > 0.9


def savetxt(values, names, separator):
    out = io.StringIO()
    header = "Office traffic\n" + separator.join(names)
    np.savetxt(out, values, delimiter=separator, header=header, footer="The end")
    return out.getvalue()


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_savetxt(separator, tmp_path):
    check(pd.DataFrame(VALUES, columns=[*"abc"]), savetxt(VALUES, "abc", separator), tmp_path)
    check(VALUES, savetxt(VALUES, "xyz", separator), tmp_path)
    check_training(savetxt(np.c_[LABELS, VALUES], ["label", *"abc"], separator), tmp_path)


def test_files_that_were_joined(tmp_path):
    frame = pd.DataFrame(VALUES, columns=[*"abc"])
    whole = frame.assign(label=LABELS)
    text = whole[:20].to_csv() + whole[20:40].to_csv() + whole[40:].iloc[:, ::-1].to_csv()
    check(frame, text, tmp_path)
    check_training(text, tmp_path)


@pytest.mark.parametrize("names", [" a, b, a", "a,a,a", "a,a,a.1"])
def test_columns_of_one_name(names, tmp_path):
    text = f"{names},label\n" + pd.DataFrame(np.c_[VALUES, LABELS]).to_csv(
        index=False, header=False
    )
    check(pd.read_csv(io.StringIO(text)).drop(columns="label"), text, tmp_path)
    check_training(text, tmp_path)


def test_a_twin_that_was_dropped_for_training(tmp_path):
    text = "a,b,c,a\n" + pd.DataFrame(VALUES[:, [0, 1, 2, 0]]).to_csv(index=False, header=False)
    check(pd.read_csv(io.StringIO(text)).drop(columns="a.1"), text, tmp_path)


def test_zeek(tmp_path):
    head = "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n"
    head += "#fields\tservice\torig_bytes\tlocal_orig\tagent\tduration\tlabel\n"
    head += "#types\tstring\tcount\tbool\tstring\tinterval\tcount\n"
    lines = [
        f'{["-", "dns", "http"][a // 3]}\t{b or "-"}\t{"TF"[c % 2]}\t"x\t{a}.{c}00\t{label}\n'
        for (a, b, c), label in zip(VALUES, LABELS, strict=True)
    ]
    text = "".join(head + "".join(part) + "#close\t2024\n" for part in (lines[:9], lines[9:]))
    names = head.splitlines()[4].split("\t")[1:]
    options = {"sep": "\t", "comment": "#", "quoting": 3, "true_values": ["T"]}
    options |= {"false_values": ["F"], "na_values": {"orig_bytes": "-"}}
    frame = pd.read_csv(io.StringIO(text), names=names, **options).drop(columns=["agent", "label"])
    front = make_column_transformer((OneHotEncoder(), ["service"]), remainder="passthrough")
    check(frame, text, tmp_path, front)
    check_training(text, tmp_path, "--ignore", "service,agent")
