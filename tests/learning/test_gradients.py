"""Steps in f64, against finite differences and against each method as its paper gives it."""

import itertools

import network
import numpy as np
import pytest
from learn import KINDS, Learn, assert_close, problem

pytestmark = pytest.mark.usefixtures("startile")
learn = Learn()
EXACT = "--type", "f64", "--batch", 1000, "--seed", 3
ONE_PLAIN_STEP = "--epochs", 1, "--optimizer", "sgd", "--learning-rate", 1, "--clip", 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_is_that_of_finite_differences(kind):
    x, y = problem(kind)
    options = *EXACT, "--hidden", "12,3" if kind == "mlp" else "4,3"
    first = learn.train(*options, "--epochs", 0)
    expected = network.moved(first, 1, network.finite_differences(first, x, y))
    for spread in [], ["--replicas", 3, "--tile", 3]:
        assert_close(learn.train(*options, *ONE_PLAIN_STEP, *spread), expected, 1e-9)
        assert learn.told["loss"] == pytest.approx(network.loss(first, x, y), rel=1e-13)


@pytest.mark.parametrize("kind, optimizer", [("steps", "adam"), ("sequences", "sgd"), ("mlp", "kfac")])
@pytest.mark.parametrize("type, tolerance", [("f32", 1e-3), ("f64", 1e-11)])
def test_the_tuned_codelets_agree_with_their_references(kind, optimizer, type, tolerance):
    problem(kind, samples=41, features=19)
    # These sizes leave every kind of remainder beside the vectors, patches and strips.
    options = "--type", type, "--hidden", "113,5,16", "--optimizer", optimizer, "--epochs", 2, "--batch", 21
    options += "--learning-rate", 0.1 if optimizer != "adam" else 0.002
    tuned = learn.train(*options)
    codelets = [name for name, counts in learn.told["implementations"].items() if "simd" in counts]
    assert len(codelets) >= 8
    reference = learn.train(*options, "--impl", ",".join(f"{name}=reference" for name in codelets))
    assert all(list(learn.told["implementations"][name]) == ["reference"] for name in codelets)
    assert_close(tuned, reference, tolerance)


def clipped(gradient, limit):
    norm = np.sqrt(sum((values**2).sum() for values in gradient.values()))
    return {name: values * min(1, limit / norm) for name, values in gradient.items()}


class Sgd:
    def __init__(self):
        self.velocity = {}

    def __call__(self, gradient):
        self.velocity = {name: 0.8 * self.velocity.get(name, 0) + g for name, g in gradient.items()}
        return self.velocity


class Adam:
    def __init__(self):
        self.m, self.v, self.t = {}, {}, 0

    def __call__(self, gradient):
        self.t += 1
        self.m = {name: 0.8 * self.m.get(name, 0) + 0.2 * g for name, g in gradient.items()}
        self.v = {name: 0.999 * self.v.get(name, 0) + 0.001 * g**2 for name, g in gradient.items()}
        roots = {name: np.sqrt(v / (1 - 0.999**self.t)) for name, v in self.v.items()}
        return {name: m / (1 - 0.8**self.t) / (roots[name] + 1e-8) for name, m in self.m.items()}


DESCENT = "--hidden", 7, "--momentum", 0.8, "--learning-rate", 0.2, "--decay", 0.5, "--clip", 0.3


@pytest.mark.parametrize("name, method", [("sgd", Sgd), ("adam", Adam)])
def test_descent_with_momentum_clipping_and_decay(name, method):
    x, y = problem("mlp")
    options = *EXACT, *DESCENT, "--optimizer", name
    model, direction = learn.train(*options, "--epochs", 0), method()
    gradient = network.mlp_gradient(model, x, y)
    assert not np.allclose(clipped(gradient, 0.3)["weight_0"], gradient["weight_0"])
    for epoch in range(5):
        model = network.moved(model, 0.2 / 2**epoch, direction(clipped(network.mlp_gradient(model, x, y), 0.3)))
    assert_close(learn.train(*options, "--epochs", 5), model, 1e-11)


def test_replicas_descend_alone_and_take_their_mean_every_few_steps():
    x, y = np.array([[1.0, 2, 0], [3, 1, 1]]), np.array([0, 1])
    np.save("x.npy", x)
    np.save("y.npy", y)
    options = *EXACT, *DESCENT, "--optimizer", "adam", "--replicas", 2, "--average-every", 2
    first = learn.train(*options, "--epochs", 0)

    def mean(a, b):
        return a | {name: (a[name] + b[name]) / 2 for name in network.parameters(a)}

    def trained(swaps):
        models, directions = [first, first], [Adam(), Adam()]
        for step, swap in enumerate(swaps):
            for r in 0, 1:
                gradient = network.mlp_gradient(models[r], x[[r ^ swap]], y[[r ^ swap]])
                models[r] = network.moved(models[r], 0.2 / 2**step, directions[r](clipped(gradient, 0.3)))
            if step % 2 == 1:
                models = [mean(*models)] * 2
        return mean(*models)

    # Which replica gets which sample is up to the shuffle.
    found = learn.train(*options, "--epochs", 5, ranks=2)
    candidates = map(trained, itertools.product((0, 1), repeat=5))
    assert_close(found, min(candidates, key=lambda model: abs(model["weight_0"] - found["weight_0"]).max()), 1e-11)


def factors(model, x, y):
    return [(a.T @ a / len(x), g.T @ g / len(x)) for a, g in network.backpropagated(model, x, y)]


def natural_gradient(model, x, y, averages, damping, explicitly):
    """The update, and its squared length in the curvature's norm."""
    updates, length = [], 0
    for (inputs, derivatives), (a, g) in zip(network.backpropagated(model, x, y), averages):
        share = np.sqrt(np.diag(a).mean() / np.diag(g).mean())
        a, g = a + damping**0.5 * share * np.eye(len(a)), g + damping**0.5 / share * np.eye(len(g))
        gradient = derivatives.T @ inputs / len(x)
        if explicitly:
            updates.append(np.linalg.solve(np.kron(g, a), gradient.ravel()).reshape(gradient.shape))
        else:
            updates.append(np.linalg.solve(g, gradient) @ np.linalg.inv(a))
        length += (updates[-1] * gradient).sum()
    return network.named(updates), length


@pytest.mark.parametrize("ranks, spread", [(1, []), (3, ["--replicas", 4, "--tile", 2])])
def test_a_step_of_kfac_solves_with_the_kronecker_product(ranks, spread):
    x, y = problem("mlp")
    options = *EXACT, "--hidden", "6,4", "--optimizer", "kfac", "--damping", 0.02, "--clip", 0, "--learning-rate", 0.5
    first = learn.train(*options, "--epochs", 0)
    update, _ = natural_gradient(first, x, y, factors(first, x, y), 0.02, explicitly=True)
    assert_close(learn.train(*options, *spread, "--epochs", 1, ranks=ranks), network.moved(first, 0.5, update), 1e-12)


def test_kfac_refreshes_running_averages_and_limits_its_steps():
    x, y = problem("mlp", samples=60, features=300)
    options = *EXACT, "--hidden", 270, "--optimizer", "kfac", "--momentum", 0.8, "--decay", 1, "--learning-rate", 0.1
    options += "--damping", 0.5, "--clip", 0.02, "--refresh-every", 2
    model, direction, shrunk = learn.train(*options, "--epochs", 0), Sgd(), []
    averages, refreshes = [(0, 0)] * 2, itertools.count(1)
    for step in range(25):
        if step < 8 or step % 2 == 0:
            kept = min(0.9, 1 - 1 / next(refreshes))
            pairs = zip(averages, factors(model, x, y))
            averages = [[kept * old + (1 - kept) * new for old, new in zip(*pair)] for pair in pairs]
        update, length = natural_gradient(model, x, y, averages, 0.5, explicitly=False)
        shrunk.append(min(1, 0.02 / (0.1 * length**0.5)))
        model = network.moved(model, 0.1, direction({name: shrunk[-1] * u for name, u in update.items()}))
    assert min(shrunk) < 1 == max(shrunk)
    assert_close(learn.train(*options, "--epochs", 25), model, 1e-10)


def test_a_failed_factorisation_raises_the_damping():
    x, y = problem("mlp", samples=10, features=30)  # too few samples for a factor of full rank
    model = learn.train("--optimizer", "kfac", "--damping", 0, "--hidden", 20, "--epochs", 3)
    assert learn.told["damping"] == 1e-4
    assert np.isfinite(network.loss(model, x, y))
