"""The networks in NumPy, from the arrays that docs/learning.md lists."""

import numpy as np
from scipy.special import expit, softmax


def parameters(model):
    return [name for name in model if name.startswith(("weight", "bias", "recurrent"))]


def depth(model):
    return sum(name.startswith("weight") for name in model)


def lstm(x, weight, bias, recurrent):
    h = c = np.zeros((len(x), recurrent.shape[1]))
    outputs = []
    for step in x.transpose(1, 0, 2):
        i, f, g, o = np.split(step @ weight.T + bias + h @ recurrent.T, 4, axis=1)
        c = expit(f) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
        outputs.append(h)
    return np.stack(outputs, axis=1)


def layer_inputs(model, x):
    inputs = [(x - model["input_mean"]) * model["input_scale"]]
    for k in range(depth(model) - 1):
        weight, bias = model[f"weight_{k}"], model[f"bias_{k}"]
        if f"recurrent_{k}" in model:
            inputs.append(lstm(inputs[-1], weight, bias, model[f"recurrent_{k}"]))
        else:
            inputs.append(np.maximum(inputs[-1] @ weight.T + bias, 0))
    return inputs


def scores(model, x):
    h, last = layer_inputs(model, x)[-1], depth(model) - 1
    if x.ndim == 3 and not model["per_step"]:
        h = h[np.arange(len(x)), (~np.isnan(x[:, :, 0])).sum(axis=1) - 1]
    return softmax(h @ model[f"weight_{last}"].T + model[f"bias_{last}"], axis=-1)


def loss(model, x, y):
    return -np.nanmean(np.log(np.take_along_axis(scores(model, x), y[..., None], axis=-1)))


def finite_differences(model, x, y, step=1e-5):
    """The loss's gradient."""
    gradient = {}
    for name in parameters(model):
        units = step * np.eye(model[name].size).reshape(-1, *model[name].shape)
        ups, downs = (np.array([loss(model | {name: model[name] + s * u}, x, y) for u in units]) for s in (1, -1))
        gradient[name] = ((ups - downs) / (2 * step)).reshape(model[name].shape)
    return gradient


def backpropagated(model, x, y):
    """For each layer of an mlp, with a row for each sample: its inputs with a one, and the derivatives by its sums."""
    inputs = layer_inputs(model, x)
    derivatives = scores(model, x)
    derivatives[np.arange(len(y)), y] -= 1
    layers = []
    for k in reversed(range(depth(model))):
        layers.insert(0, (np.c_[inputs[k], np.ones(len(x))], derivatives))
        derivatives = derivatives @ model[f"weight_{k}"] * (inputs[k] > 0)
    return layers


def named(matrices):
    """Each layer's matrix, whose last column is the biases, as the arrays of an mlp."""
    weights = {f"weight_{k}": matrix[:, :-1] for k, matrix in enumerate(matrices)}
    return weights | {f"bias_{k}": matrix[:, -1] for k, matrix in enumerate(matrices)}


def mlp_gradient(model, x, y):
    return named([g.T @ a / len(x) for a, g in backpropagated(model, x, y)])


def moved(model, rate, direction):
    return model | {name: model[name] - rate * values for name, values in direction.items()}
