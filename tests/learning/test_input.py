"""Files as users save them give one result, and bad input gets one message and loses nothing."""

import json
import resource
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from learn import Learn, assert_same_bits, problem

pytestmark = pytest.mark.usefixtures("startile")
learn = Learn()
TRAIN = "train", "x.npy", "y.npy", "--hidden", 4, "--epochs", 2, "-o", "model.npz"


def refusal(*options, command=TRAIN, **settings):
    Path("model.npz").write_text("an earlier model")
    message = learn.error(*command, *options, **settings)
    assert Path("model.npz").read_text() == "an earlier model"
    return message


def test_the_way_arrays_are_stored_changes_nothing():
    x, y = problem("steps")
    x = x.astype(np.float32)
    np.save("x.npy", x)
    expected = learn.train(*TRAIN[3:])
    np.save("columns.npy", np.asfortranarray(x.astype(">f8")))
    np.save("padded.npy", np.where(np.isnan(x[:, :, :1]), -1, y[:, :, None]).astype(np.int8))
    np.savez_compressed("both.npz", x=x, y=np.where(np.isnan(x[:, :, 0]), np.nan, y))
    for names in ("columns.npy", "padded.npy"), ("both.npz:x", "both.npz:y"):
        learn.run("train", *names, *TRAIN[3:])
        assert_same_bits(np.load("model.npz"), expected)


def test_an_mlp_takes_and_gives_tables():
    x, y = problem("mlp")
    expected = learn.train(*TRAIN[3:])
    np.savetxt("all.csv", np.c_[x, y], delimiter=",", header="a,b,c,d,e,kind", comments="", encoding="utf-8-sig")
    scipy.io.mmwrite("x.mtx", x, precision=17)
    np.savetxt("y.txt", y[None], fmt="%d")
    for names in ("all.csv:a,b,c,d,e", "all.csv:kind"), ("x.mtx", "y.txt"):
        learn.run("train", *names, *TRAIN[3:])
        assert_same_bits(np.load("model.npz"), expected)
    learn.run("predict", "model.npz", "x.mtx", "-o", "scores.csv")
    assert np.array_equal(np.loadtxt("scores.csv", np.float32, delimiter=","), learn.predict())


def changed(array, place, value):
    array = array.astype(float)
    array[place] = value
    return array


FULL = np.random.default_rng(0).standard_normal((6, 4, 3))
CLASSES = np.arange(6) % 2
BAD_DATA = {
    "the labels must be (6,) with a class for each sample, or (6, 4)": (FULL, CLASSES[:5]),
    "y.npy: has the shape (6, 2)": (FULL[:, 0], np.eye(2)[CLASSES]),
    "x.npy: has the shape (6,)": (FULL[:, 0, 0], CLASSES),
    "x.npy: has the shape (6, 4, 3, 1)": (FULL[..., None], CLASSES),
    "and so no values": (FULL[:0], CLASSES[:0]),
    "[2, 1, 0] is a NaN inside sequence 2": (changed(FULL, (2, 1), np.nan), CLASSES),
    "[2, 3, 1] is a NaN inside sequence 2": (changed(FULL, (2, 3, slice(1, 3)), np.nan), CLASSES),
    "sequence 4 is all NaN": (changed(FULL, 4, np.nan), CLASSES),
    "[1, 2] is NaN": (changed(FULL[:, 0], (1, 2), np.nan), CLASSES),
    "[5, 3, 2] is infinite": (changed(FULL, (5, 3, 2), np.inf), CLASSES),
    "too extreme": (changed(FULL, (5, 3, 2), 1e300), CLASSES),
    "complex": (FULL + 1j, CLASSES),
    "the label at [3] is -1, which is out of range": (FULL, changed(CLASSES, 3, -1)),
    "the label at [3] is 0.5": (FULL, changed(CLASSES, 3, 0.5)),
    "the label at [3, 2] is nan": (FULL, changed(np.ones((6, 4)), (3, 2), np.nan)),
    "the label 9999 seems out of range": (FULL, changed(CLASSES, 3, 9999)),
    "every label is 0": (FULL, 0 * CLASSES),
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data(message):
    np.save("x.npy", BAD_DATA[message][0])
    np.save("y.npy", BAD_DATA[message][1])
    assert message in refusal()


@pytest.mark.parametrize(
    "message, x, y",
    [
        ("this lstm takes samples x steps x 3 features", FULL[:, :, :2], CLASSES),
        ("a class is a whole number from 0 to 1", FULL, 2 * CLASSES),
        ("has a label for each step, and this lstm classifies each sequence", FULL, np.ones((6, 4))),
    ],
)
def test_a_test_set_that_does_not_fit_is_refused_before_the_training(message, x, y):
    np.savez("data.npz", x=FULL, y=CLASSES, xt=x, yt=y)
    command = "train", "data.npz:x", "data.npz:y", "--test", "data.npz:xt", "data.npz:yt", "--epochs", 10**7
    assert message in refusal(command=command)


BAD_OPTIONS = {
    "--frobnicate": "unrecognised option",
    "extra": "one operand too many",
    "--test x.npy": "--test",
    "--hidden 3,,4": "positive whole numbers",
    "--hidden 100000": "too large",
    "--epochs -1": "--epochs must be a whole number",
    "--learning-rate 0,1": "--learning-rate must be a number above 0",
    "--optimizer lion": "one of sgd, adam, kfac",
    "--optimizer kfac": "trains an mlp",
    "--damping 1": "goes with --optimizer kfac",
    "--model mlp": "this mlp takes samples x 5 features",
    "--classes 2": "out of range",
    "--replicas 4 --batch 3": "too few for --replicas 4",
    "--replicas 24": "more than the 23 samples",
    "--stop-at-accuracy 0.9": "needs --test",
    "--impl softmax=best": "simd",
    "-o model.npy": "writes a .npz file",
    "--history nowhere/history.csv": "nowhere",
}


@pytest.mark.parametrize("options", BAD_OPTIONS)
def test_bad_options(options):
    problem("sequences")
    assert BAD_OPTIONS[options] in refusal(*options.split())


def test_several_ranks_give_one_message():
    problem("sequences")
    assert "unrecognised" in refusal("--frobnicate", ranks=2)
    assert "out of range" in refusal("--classes", 2, ranks=2)


def test_an_output_may_not_be_an_input():
    x, y = problem("mlp")
    np.savez("data.npz", x=x, y=y)
    assert "would overwrite" in learn.error("train", "data.npz:x", "data.npz:y", "-o", "./data.npz")


def test_labels_from_one_get_a_warning():
    np.save("y.npy", problem("mlp")[1] + 1)
    assert "y.npy has no label 0; the model has the classes 0 to 3" in learn.run(*TRAIN).stderr


@pytest.mark.parametrize(
    "kind, options",
    [
        ("mlp", "--optimizer sgd --clip 0 --learning-rate 1e30"),
        ("mlp", "--optimizer sgd --learning-rate 1e30 --epochs 1"),
        ("mlp", "--optimizer kfac --clip 0 --learning-rate 1e30 --refresh-every 1 --batch 4"),
        ("steps", "--learning-rate 1000 --replicas 2 --epochs 20"),
    ],
)
def test_a_diverging_training_leaves_the_old_model(kind, options):
    problem(kind)
    assert "diverged" in refusal(*options.split(), code=3)
    report = json.loads(learn.run(*TRAIN, *options.split(), "--json", "--history", "h.csv", code=3, ranks=2).stdout)
    assert report["status"] == "diverged" and "--learning-rate" in report["message"]
    assert Path("h.csv").read_text().startswith("epoch,step,loss")


def test_a_full_disk_leaves_the_old_model():
    problem("mlp", features=3000)
    assert "model.npz" in refusal("--hidden", 1000, "--epochs", 0, code=1, limits={resource.RLIMIT_FSIZE: 5 << 20})


def test_a_training_that_cannot_fit_is_refused():
    problem("mlp", samples=20000, features=3)
    assert "a smaller --batch" in refusal("--hidden", "10000,10000", "--replicas", 20000, code=1)


@pytest.mark.parametrize(
    "message, change",
    [
        ("version 2", {"version": 2}),
        ("lacks the array bias_1", {"bias_1": None}),
        ("its weight_1 has the shape (3, 5)", {"weight_1": np.ones((3, 5))}),
        ("not finite", {"bias_1": np.full(3, np.nan)}),
    ],
)
def test_a_bad_model(message, change):
    problem("mlp")
    model = learn.train(*TRAIN[3:]) | change
    np.savez("bad.npz", **{name: values for name, values in model.items() if values is not None})
    assert message in learn.error("predict", "bad.npz", "x.npy", "-o", "scores.npy")


def test_samples_that_do_not_suit_a_model():
    x, _ = problem("mlp")
    learn.train(*TRAIN[3:])
    np.savez("other.npz", narrow=x[:, :4], huge=changed(x, 7, 1e200))
    assert "samples x 5 features" in learn.error("predict", "model.npz", "other.npz:narrow", "-o", "scores.npy")
    assert "sample 7 makes the model overflow" in learn.error("predict", "model.npz", "other.npz:huge")
    assert "x.npy" in learn.error("predict", "x.npy", "model.npz")


def test_scores_for_each_step_need_a_format_of_numpy():
    problem("steps")
    learn.train(*TRAIN[3:])
    assert "must end in .npy or .npz" in learn.error("predict", "model.npz", "x.npy", "-o", "scores.csv")


def test_help_and_version():
    assert "predict MODEL X [Y]" in learn.run("--help").stdout
    assert "--average-every" in learn.run("train", "-h").stdout
    assert learn.run("--version").stdout.startswith("startile-learn 0.")
    assert "train or predict" in learn.error("fit")
