"""Data frames as people hold them, and each library's model of one."""

import export_sklearn
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

WORDS = ["proto", "service"]
GAPS = ["tcp.flags", "jitter"]


def traffic(seed, rows=700):
    """Decimals, addresses and times that no f32 holds, gaps, and words. Each sways the label."""
    chance = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "rate": chance.integers(0, 9, rows) / 10,
            "source address": 3232235520 + chance.integers(0, 60, rows),
            "time": 1.7e9 + chance.random(rows) * 50,
            "ip.len": chance.choice([-1, 40, 576, 1500, 70000], rows),
            "tcp.flags": chance.choice([0, 2, 16, 24, np.nan], rows),
            "jitter": np.where(chance.random(rows) < 0.2, np.nan, chance.normal(size=rows)),
            "proto": pd.Categorical(chance.choice(["tcp", "udp", "icmp"], rows)),
            "service": pd.Categorical(chance.choice(["443", "1", "80", "other"], rows)),
        }
    )
    signs = [
        frame["rate"] > 0.3,
        frame["source address"] % 60 // 20 == 1,
        frame["time"] > 1.7e9 + 25,
        frame["ip.len"].isin([-1, 70000]),
        frame["tcp.flags"].isna(),
        frame["jitter"].isna(),
        frame["proto"] == "udp",
        frame["service"] == "1",
    ]
    return frame, np.digitize(sum(sign.astype(int) for sign in signs), [2.5, 3.5])


def one_hot(model):
    columns = make_column_transformer((OneHotEncoder(), WORDS), remainder="passthrough")
    return make_pipeline(columns, model)


# Each model, and the columns that its library cannot take.
MODELS = {
    "lightgbm": (lambda: lightgbm.LGBMClassifier(n_estimators=15, verbose=-1), []),
    "xgboost": (lambda: xgboost.XGBClassifier(n_estimators=15, enable_categorical=True), []),
    "histogram": (lambda: HistGradientBoostingClassifier(max_iter=15), []),
    "forest": (lambda: one_hot(RandomForestClassifier(5, max_depth=7, random_state=0)), []),
    "scaled forest": (
        lambda: make_pipeline(StandardScaler(), RandomForestClassifier(5, random_state=0)),
        WORDS,
    ),
    "logistic": (lambda: make_pipeline(StandardScaler(), LogisticRegression()), WORDS + GAPS),
    "bayes": (lambda: GaussianNB(var_smoothing=1e-15), WORDS + GAPS),
    "k-means": (lambda: make_pipeline(StandardScaler(), KMeans(4, random_state=0)), WORDS + GAPS),
    "neighbours": (lambda: make_pipeline(StandardScaler(), KNeighborsClassifier()), WORDS + GAPS),
}


def save(model, folder):
    """Saves a model as its library's users do, and returns the file that innet reads."""
    path = folder / "model.json"
    if isinstance(model, lightgbm.LGBMModel):
        path = folder / "model.txt"
        model.booster_.save_model(path)
    elif isinstance(model, xgboost.XGBModel):
        model.save_model(path)
    else:
        export_sklearn.export(model, path)
    return path


def save_rows(frame, folder, name="rows.csv"):
    frame.to_csv(folder / name, index=False)
    return folder / name


def labels(model, frame):
    return [str(label) for label in model.predict(frame)]
