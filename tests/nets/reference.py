"""The trainer's slow witness: the same network in plain float64 NumPy."""

from dataclasses import replace

import numpy as np
from scipy import special

from evosift.nets import kernels
from evosift.nets.settings import NetSettings
from evosift.nets.training import Job, TrainingSet, train

ACTIVATE = {
    "relu": (lambda z: np.maximum(z, 0), lambda h: h > 0),
    "sigmoid": (special.expit, lambda h: h * (1 - h)),
    "tanh": (np.tanh, lambda h: 1 - h**2),
    "identity": (lambda z: z, np.ones_like),
}


def layers(network):
    parts = network.hidden_weights, network.hidden_bias, network.output_weights, network.output_bias
    return [part.astype(float) for part in parts]


def forward(params, X, activation):
    hidden = ACTIVATE[activation][0](X @ params[0] + params[1])
    return hidden, hidden @ params[2] + params[3]


def group_norms(weights, owners):
    return np.sqrt(np.bincount(owners, (weights**2).sum(axis=1)) + 1e-12)


def objective(params, X, y, weights, owners, settings, output):
    logits = forward(params, X, settings.activation)[1]
    if output == "linear":
        losses = (logits[:, 0] - y) ** 2
    elif output == "logistic":
        losses = np.logaddexp(0, logits[:, 0]) - y * logits[:, 0]
    else:
        losses = special.logsumexp(logits, axis=1) - logits[np.arange(len(y)), y.astype(int)]
    decay = settings.weight_decay / 2 * sum((param**2).sum() for param in params)
    lasso = settings.group_lasso * group_norms(params[0], owners).sum()
    return (weights * losses).mean() + decay + lasso


def gradients(params, X, y, weights, owners, settings, output):
    hidden, logits = forward(params, X, settings.activation)
    if output == "linear":
        errors = 2 * (logits - y[:, None])
    elif output == "logistic":
        errors = special.expit(logits) - y[:, None]
    else:
        errors = special.softmax(logits, axis=1) - np.eye(logits.shape[1])[y.astype(int)]
    errors = errors * weights[:, None] / len(y)
    back = errors @ params[2].T * ACTIVATE[settings.activation][1](hidden)
    pull = settings.group_lasso * params[0] / group_norms(params[0], owners)[owners, None]
    slopes = X.T @ back + pull, back.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)
    return [s + settings.weight_decay * p for s, p in zip(slopes, params, strict=True)]


def batches(n_rows, settings, seed):
    order, size = np.arange(n_rows), min(settings.batch_size or n_rows, n_rows)
    for epoch in range(settings.epochs):
        if size < n_rows:
            kernels.shuffle(order, n_rows, seed, epoch)
        yield from np.split(order.copy(), range(size, n_rows, size))


def train_reference(params, X, y, weights, owners, settings, output, seed):
    first, second = ([np.zeros_like(param) for param in params] for _ in range(2))
    steps, weights = list(batches(len(y), settings, seed)), weights / weights.mean()
    for done, rows in enumerate(steps):
        rate = settings.learning_rate
        if settings.schedule == "linear":
            rate *= 1 - done / len(steps)
        slopes = gradients(params, X[rows], y[rows], weights[rows], owners, settings, output)
        for at, slope in enumerate(slopes):
            if settings.optimizer == "sgd":
                move = first[at] = settings.momentum * first[at] + slope
            else:
                first[at] = 0.9 * first[at] + 0.1 * slope
                second[at] = 0.999 * second[at] + 0.001 * slope**2
                spread = np.sqrt(second[at] / (1 - 0.999 ** (done + 1)))
                move = first[at] / (1 - 0.9 ** (done + 1)) / (spread + 1e-8)
            params[at] = params[at] - rate * move
    return params


def problem(rows, inputs, output="linear", classes=3, seed=0):
    """Return a float32 table, its targets and the number of outputs."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, inputs)).astype(np.float32)
    if output == "linear":
        return X, (X[:, 0] + 0.3 * rng.normal(size=rows)).astype(np.float32), 1
    if output == "logistic":
        return X, (X[:, 0] + rng.normal(size=rows) > 0).astype(int), 1
    return X, rng.integers(classes, size=rows), classes


def assert_matches_reference(
    rows=50,
    inputs=7,
    output="linear",
    classes=3,
    *,
    weights=None,
    columns=None,
    owners=None,
    **given,
):
    """Train both ways. Columns outside the mask, and rows of weight zero, are filled with NaN."""
    usual = {"hidden": 5, "learning_rate": 0.02, "batch_size": 16, "epochs": 3}
    settings = NetSettings(**usual | given)
    X, y, n_outputs = problem(rows, inputs, output, classes)
    weights = np.ones(rows) if weights is None else weights
    columns = np.arange(inputs) if columns is None else np.asarray(columns)
    owners = np.arange(inputs) if owners is None else np.asarray(owners)
    kept = np.flatnonzero(weights)
    table = np.full_like(X, np.nan)
    table[np.ix_(kept, columns)] = X[np.ix_(kept, columns)]
    data = TrainingSet(table, y, output, n_outputs=n_outputs, weights=weights, owners=owners)
    job = Job(settings, columns, weight_seed=1, order_seed=2)
    start = layers(train(data, replace(job, settings=replace(settings, epochs=0))))
    seen = table[np.ix_(kept, columns)].astype(float)
    groups = np.unique(owners[columns], return_inverse=True)[1]
    wanted = train_reference(list(start), seen, y[kept], weights[kept], groups, settings, output, 2)
    network = train(data, job)
    moved = max(np.abs(after - before).max() for after, before in zip(wanted, start, strict=True))
    assert moved > 2e-4, "nothing was learnt, so nothing is tested"
    for found, expected in zip(layers(network), wanted, strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5, rtol=1e-4, equal_nan=False)
    logits = forward(layers(network), seen, settings.activation)[1]
    np.testing.assert_allclose(network.logits(table, kept), logits, atol=2e-5, rtol=1e-4)
