"""A mixed population in JAX, as fast as we could make it.

Widths are padded to a multiple of 16 and every other setting is traced, so that it compiles once
for each width and batch size. A whole training is one call, and two threads keep both cores busy.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np


def loss(weights, X, y, live, is_relu):
    inner, bias, outer, offset = weights
    sums = X @ inner + bias
    logits = (jnp.where(is_relu, jax.nn.relu(sums), jax.nn.sigmoid(sums)) * live) @ outer + offset
    return jnp.mean(jax.nn.softplus(logits) - y * logits)


@partial(jax.jit, static_argnames="full_batch")
def train(weights, X, y, batches, live, settings, full_batch):
    is_relu, is_adam, rate, momentum, decay, steps = settings

    def step(count, state):
        weights, means, squares = state
        rows = (X, y) if full_batch else (X[batches[count]], y[batches[count]])
        slopes = jax.grad(loss)(weights, *rows, live, is_relu)
        slopes = [slope + decay * weight for slope, weight in zip(slopes, weights, strict=True)]
        keep, take = jnp.where(is_adam, 0.9, momentum), jnp.where(is_adam, 0.1, 1.0)
        means = [keep * mean + take * slope for mean, slope in zip(means, slopes, strict=True)]
        squares = [
            0.999 * old + 0.001 * slope**2 for old, slope in zip(squares, slopes, strict=True)
        ]
        first, second = 1 - 0.9 ** (count + 1), 1 - 0.999 ** (count + 1)
        weights = [
            weight
            - rate * jnp.where(is_adam, mean / first / (jnp.sqrt(square / second) + 1e-8), mean)
            for weight, mean, square in zip(weights, means, squares, strict=True)
        ]
        return weights, means, squares

    zeros = [jnp.zeros_like(weight) for weight in weights]
    return jax.lax.fori_loop(0, steps, step, (weights, zeros, zeros))[0]


def train_all(population, X, y):
    X, y = jnp.asarray(X), jnp.asarray(y, jnp.float32)
    rng, most_epochs = np.random.default_rng(0), 300
    orders = rng.permuted(np.tile(np.arange(len(X), dtype=np.int32), (most_epochs, 1)), axis=1)

    def one(settings):
        width, batch = -(-settings.hidden // 16) * 16, settings.batch_size or len(X)
        shapes = (X.shape[1], width), width, width, ()
        weights = [jnp.asarray(rng.uniform(-0.07, 0.07, shape), jnp.float32) for shape in shapes]
        batches = orders[:, : len(X) // batch * batch].reshape(-1, batch)
        traced = (
            *(settings.activation == "relu", settings.optimizer == "adam"),
            *(
                float(settings.learning_rate),
                float(settings.momentum),
                float(settings.weight_decay),
            ),
            settings.epochs * (len(X) // batch),
        )
        live = np.arange(width) < settings.hidden
        return jax.block_until_ready(train(weights, X, y, batches, live, traced, batch == len(X)))

    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(one, population))
