"""Models at and past docs/reference/limits.md's limits, in 1 GB of memory and 8 MB of stack."""

import resource
import subprocess

import big_models as big
import numpy as np
import pytest
from big_models import as_json, bush, chain
from support import BUILD, innet, labels_of, refusal, write_schema

FORMATS = [big.xgboost_json, big.xgboost_ubjson, big.lightgbm, big.own]
FILE_BYTES = 256 << 20
STUMP = chain(1)


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))


@pytest.fixture(autouse=True, scope="module")
def _not_sanitized():
    if b"__asan_init" in (BUILD / "bin" / "innet").read_bytes():
        pytest.skip("AddressSanitizer cannot run under a memory cap")


@pytest.fixture
def model(tmp_path):
    """A path whose file is removed afterwards, since some are large."""
    yield tmp_path / "model"
    (tmp_path / "model").unlink(missing_ok=True)


def refused(model, content, *options):
    model.write_bytes(content)
    return refusal("verify", model, *options, preexec_fn=cap)


def cases(**by_name):
    """Each is a function that makes a file, what its refusal says, and any options."""
    rows = [(make, message, options) for make, message, *options in by_name.values()]
    return pytest.mark.parametrize(("make", "message", "options"), rows, ids=list(by_name))


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"tree": STUMP, "features": 16_385}, "16384 features"),
        ({"tree": STUMP, "classes": 4_097}, "4096 classes"),
        ({"tree": STUMP, "copies": 50_001}, "50000 trees"),
        ({"tree": bush(65_535), "copies": 31}, "4000000 nodes in a model"),
        ({"tree": bush(65_536)}, "131071 nodes in one tree"),
        ({"tree": chain(100_000)}, "131071 nodes in one tree"),
        ({"tree": chain(65_535)}, "2048 levels"),
        ({"tree": chain(2_049)}, "2048 levels"),
    ],
)
def test_a_forest_past_a_limit_is_refused_in_every_format(model, write, shape, message):
    assert f"past the limit of {message}" in refused(model, write(**shape))


@pytest.mark.parametrize("write", FORMATS)
def test_a_file_past_the_limit_is_refused_from_a_pipe_too(model, write):
    model.write_bytes(write(STUMP))
    with model.open("ab") as out:
        out.truncate(FILE_BYTES + 1)
    message = f"past the limit of {FILE_BYTES} bytes"
    assert message in refusal("verify", model, preexec_fn=cap)
    with subprocess.Popen(["cat", model], stdout=subprocess.PIPE) as cat:
        assert message in refusal("verify", "/dev/stdin", stdin=cat.stdout, preexec_fn=cap)


def filled(before, piece, after=b""):
    """Just under the limit on a file's size."""
    return before + piece * ((FILE_BYTES - len(before) - len(after)) // len(piece)) + after


def in_lightgbm(marker, piece):
    before, after = big.lightgbm(STUMP).split(marker)
    return filled(before + marker, piece, after)


def counted(kind, count):
    return b"{U\1a[$" + kind + b"#L" + count.to_bytes(8, "big")


def shared_leaves():
    """65,536 leaves that all point to the same 4,096 values."""
    tree = big.xgboost_tree(bush(65_535))
    tree["tree_param"]["size_leaf_vector"] = "4096"
    tree["right_children"] = [max(child, 0) for child in tree["right_children"]]
    return as_json(big.xgboost_document([tree | {"leaf_weights": [0] * 4_096}], 1, 1, 4_096))


def categorical(tree, words):
    sets = {"num_cat": [1], "cat_boundaries": [0, words], "cat_threshold": [2**32 - 1] * words}
    zeros = [0] * tree.splits
    return big.lightgbm(tree, threshold=zeros, decision_type=[1] * tree.splits, **sets)


def own_with(**members):
    return as_json(big.own_forest([big.own_tree(STUMP)]) | members)


@cases(
    nesting=(lambda: b'{"a":' + b"[" * 32, "32 levels of nesting"),
    binary_nesting=(lambda: filled(b"{U\1a", b"["), "32 levels of nesting"),
    tiny_values=(lambda: filled(b'{"a":[', b'"a",[],{},'), "33554432 values"),
    tiny_binary_values=(lambda: filled(b"{U\1a[", b"U\1[]"), "33554432 values"),
    members=(
        lambda: as_json(dict.fromkeys(map(str, range(2**20 + 1)), 0)),
        "1048576 members",
    ),
    long_string=(lambda: filled(b'{"a":"', b"a"), "8388608 bytes"),
    blank_lines=(lambda: filled(b"{", b"\n", b"x"), "8388608 bytes"),
    declared_nulls=(lambda: counted(b"Z", 2**60), "33554432 values"),
    declared_nothing=(lambda: counted(b"N", 2**60), "33554432 values"),
    declared_floats=(lambda: counted(b"d", 2**24), "truncated"),
    declared_text=(lambda: b"{U\1aSL" + (2**60).to_bytes(8, "big"), "truncated"),
    declared_nodes=(
        lambda: big.xgboost_json(STUMP).replace(b'"3"', b'"4000000000"'),
        "131071 nodes",
    ),
    declared_leaves=(lambda: big.lightgbm(STUMP, num_leaves=[4 * 10**9]), "131071 nodes"),
    declared_sets=(lambda: big.lightgbm(STUMP, num_cat=[4 * 10**9]), "only 1 splits"),
    shared_leaves=(shared_leaves, "33554432 values in all leaves"),
    shared_sets=(lambda: categorical(bush(65_535), 1_000), "two splits share"),
    categories=(lambda: categorical(STUMP, 2**19 + 1), "16777216 categories"),
    pandas_categories=(
        lambda: big.lightgbm(STUMP) + b"pandas_categorical:" + as_json([[0] * (2**22 + 1)]),
        "4194304 categories",
    ),
    lightgbm_lines=(
        lambda: big.lightgbm(STUMP, **{f"k{i}": [] for i in range(64)}),
        "64 lines",
    ),
    lightgbm_names=(lambda: in_lightgbm(b"feature_names=", b"a "), "16384 features"),
    lightgbm_values=(lambda: in_lightgbm(b"leaf_value=", b"1 "), "values, not 2"),
    notes=(lambda: own_with(notes=[""] * 65_537), "65536 notes"),
    input_steps=(lambda: own_with(input_steps=[[["add", 1]] * 257]), "256 input steps"),
    magnitude=(lambda: own_with(bias=[1e100]), "the base score 1e+100"),
    weights=(lambda: big.network(np.zeros((1, 2**19 + 1), int)), "1048576 weights"),
    cascade_levels=(lambda: big.cascade(9), "8 levels in a cascade"),
    cascade_features=(lambda: big.cascade(2, 16_384, 4_096), "1048576 features"),
)
def test_a_file_cannot_ask_for_any_amount_of_memory(model, make, message, options):
    assert message in refused(model, make(), *options)


def floats(rows, columns):
    """Ascending in each row, and with no pattern in their bits."""
    values = np.random.default_rng(1).uniform(1, 100, (rows, columns))
    return np.sort(values.round(5))


def many_thresholds(features, thresholds):
    """A stump for each feature, which changes sides at each of its thresholds."""
    stumps = [
        big.own_tree(big.Tree(STUMP.left, STUMP.right, np.array([f]), own))
        for f, own in enumerate(floats(features, thresholds))
    ]
    return as_json(big.own_forest(stumps, features))


def long_paths():
    """The last leaf of a chain on 2,000 features is a bush on 16 more."""
    stem, crown = chain(2_000, 2_000), bush(60_000)
    splits = stem.splits + crown.splits
    left = np.append(np.arange(stem.splits) + splits + crown.splits + 1, crown.left + stem.splits)
    right = np.append(np.arange(stem.splits) + 1, crown.right + stem.splits)
    levels = np.log2(np.arange(crown.splits) + 1).astype(int)
    tree = big.Tree(left, right, np.append(stem.feature, 2_000 + levels), np.ones(splits))
    return big.own(tree, features=2_016)


def many_sets(chains, depth):
    """Each split cuts two slices of its own from one feature."""
    trees = [chain(depth) for _ in range(chains)]
    for t, tree in enumerate(trees):
        first = 2 * (depth * t + np.arange(depth))
        tree.threshold = np.stack([first, first + 1, first + 10**6, first + 10**6 + 1], axis=1)
        tree.left, tree.right = tree.right, tree.left
    return as_json(big.own_forest([big.own_tree(tree) for tree in trees]))


TERNARY = ("--match", "ternary")


@cases(
    entries=(lambda: many_thresholds(2_000, 1_000), "8388608 table entries", *TERNARY),
    prefixes=(lambda: many_thresholds(1, 2 * 10**6), "8388608 prefixes", *TERNARY),
    conditions=(long_paths, "67108864 features on the paths"),
    path_conditions=(long_paths, "67108864 features on the paths", "--mapping", "paths"),
    fitted_conditions=(long_paths, "67108864 features on the paths", "--profile", "tofino1"),
    sets=(lambda: many_sets(600, 20), "134217728 action parameters", "--mapping", "direct"),
    levels=(
        lambda: big.own(bush(65_535, 16_384), features=16_384),
        "134217728 action parameters",
        *("--mapping", "direct"),
    ),
    network_actions=(lambda: big.network(floats(1, 2**19)), "134217728 action parameters"),
    combinations=(
        lambda: big.own(bush(2_047, 2_047), 30, 2_047),
        "past the limit of 1e+06",
        *("--decision", "labels"),
    ),
    early_for_trees=(
        lambda: many_thresholds(2_000, 100),
        "at least 2000 entries, past the limit of 1000",
        *("--max-entries", 1_000, *TERNARY),
    ),
    early_for_networks=(
        lambda: big.network(floats(8_192, 64)),
        "the tables would take at least",
        *("--max-entries", 1_000, *TERNARY),
    ),
)
def test_tables_that_would_blow_up_are_refused(model, make, message, options):
    assert message in refused(model, make(), *options)


def test_a_sample_past_the_limit_is_refused(model):
    model.write_bytes(big.own(STUMP, features=5))
    endless = ["sh", "-c", "echo f0,f1,f2,f3,f4; exec yes 1,1,1,1,1"]
    with subprocess.Popen(endless, stdout=subprocess.PIPE) as rows:
        said = refusal("verify", model, "--sample", "-", stdin=rows.stdout, preexec_fn=cap)
    assert "past the limit of 67108864 values" in said


def test_memory_that_runs_out_within_the_limits_is_said_in_one_line(model):
    """Each node holds the slices that are left on the way to it."""
    assert refused(model, many_sets(30, 2_000)) == "innet: out of memory\n"


@pytest.fixture
def deepest(model):
    """The arguments for a tree of 2,048 levels on one u16."""
    model.write_bytes(big.own(chain(2_048)))
    return [model, "--schema", write_schema(model.with_name("schema"), ["f0"], ["u16"])]


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("mapping", ["encode", "direct", "paths"])
def test_the_deepest_tree_predicts(deepest, write, mapping):
    deepest[0].write_bytes(write(chain(2_048)))
    values = [0, 1, 2, 1_001, 2_046, 2_047, 2_048]
    rows = "\n".join(map(str, ["f0", *values]))
    done = innet("predict", *deepest, "-", "--mapping", mapping, input=rows, preexec_fn=cap)
    assert labels_of(done) == [str(value % 2) for value in values]


@pytest.mark.parametrize(
    "options",
    [
        "--target p4-v1model",
        "--target p4-v1model --mapping direct",
        "--target p4-v1model --mapping paths",
        "--target p4-v1model --headroom trees=2",
        "--target cuda",
        "--target xdp",
    ],
)
def test_the_deepest_tree_is_proved_and_written(deepest, tmp_path, options):
    done = innet("compile", *deepest, *options.split(), "-o", tmp_path / "out", preexec_fn=cap)
    assert "equivalent: exact" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target p4-v1model --nested-ifs", "256 levels"),
        ("--target p4-tna", "does not fit tofino1"),
        ("--target microc --mapping encode", "does not fit the card"),
    ],
)
def test_the_deepest_tree_is_too_large_for_some_targets(deepest, tmp_path, options, message):
    arguments = [*deepest, *options.split(), "-o", tmp_path / "out"]
    assert message in refusal("compile", *arguments, preexec_fn=cap)
