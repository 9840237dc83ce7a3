import itertools
import threading
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest
from nets.reference import assert_matches_reference, gradients, layers, objective, problem

from evosift import EvosiftError, workers
from evosift.nets import kernels, network, training
from evosift.nets.compiler import LANES
from evosift.nets.passes import BLOCK
from evosift.nets.settings import ACTIVATIONS, OPTIMIZERS, OUTPUTS, SCHEDULES, NetSettings
from evosift.nets.training import Job, TrainingSet, train, train_population
from evosift.workers import Workers


def small_set(rows=130, inputs=11):
    X, y, _ = problem(rows, inputs)
    return TrainingSet(X, y, "linear")


def bits(net):
    return [layer.tobytes() for layer in layers(net)]


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_reference_gradients_match_finite_differences(activation, output):
    rng = np.random.default_rng(0)
    X, y, outputs = problem(9, 4, output)
    params = [rng.normal(size=shape) for shape in [(4, 3), 3, (3, outputs), outputs]]
    settings = NetSettings(activation=activation, weight_decay=0.1, group_lasso=0.2)
    rest = X.astype(float), y, rng.uniform(0.2, 2, 9), np.array([0, 1, 1, 2]), settings, output
    for param, slopes in zip(params, gradients(params, *rest), strict=True):
        for at in np.ndindex(param.shape):
            param[at] += 1e-6
            above = objective(params, *rest)
            param[at] -= 2e-6
            below = objective(params, *rest)
            param[at] += 1e-6
            assert slopes[at] == pytest.approx((above - below) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_option_matches_the_reference(activation, optimizer, output):
    uneven = np.random.default_rng(1).choice([0, 0.3, 1, 4], 50)
    options = itertools.product(SCHEDULES, [0, 0.05], [0, 0.03], [16, None], [None, uneven])
    for schedule, decay, lasso, batch_size, weights in options:
        assert_matches_reference(
            output=output,
            activation=activation,
            optimizer=optimizer,
            schedule=schedule,
            weight_decay=decay,
            group_lasso=lasso,
            batch_size=batch_size,
            weights=weights,
        )


@pytest.mark.parametrize("columns", [[6], [0, 5, 11], [0, 1, 2, 4, 5, 7, 8, 9, 11]])
def test_masked_columns_are_never_read(columns):
    assert_matches_reference(inputs=12, columns=columns, group_lasso=0.02)


@pytest.mark.parametrize("columns", [None, [0, 2, 3, 7], [1, 2, 3, 4, 5, 7]])
def test_the_columns_of_one_input_share_a_penalty(columns):
    owners = [0, 0, 0, 1, 2, 2, 5, 5]
    assert_matches_reference(inputs=8, owners=owners, columns=columns, group_lasso=0.2, hidden=19)


@pytest.mark.parametrize("output", OUTPUTS)
def test_one_row_one_input_one_unit(output):
    assert_matches_reference(1, 1, output, hidden=1, activation="tanh")


@pytest.mark.parametrize("vectors", range(1, 9))
def test_widths_around_vector_and_tile_edges(vectors):
    for hidden in (vectors * LANES - 1, vectors * LANES, vectors * LANES + 1):
        assert_matches_reference(hidden=hidden, activation="sigmoid", output="softmax")


def test_every_small_count_of_rows_and_inputs():
    for count, vectors in itertools.product(range(1, 19), (1, 2, 3)):
        assert_matches_reference(count, 19 - count, hidden=vectors * LANES, batch_size=None)


@pytest.mark.parametrize("inputs", [16, 17, 18, 31, 32, 50])
@pytest.mark.parametrize("rows", [1, 9, 101])
def test_a_narrow_network_on_consecutive_columns(rows, inputs):
    for columns in (None, range(2, inputs + 2), [0, *range(3, inputs + 2)]):
        width = inputs if columns is None else inputs + 3
        assert_matches_reference(rows, width, hidden=LANES - 1, columns=columns and [*columns])


@pytest.mark.parametrize("batch_size", [1, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, None, 10**6])
def test_batches_around_the_block(batch_size):
    rate = 0.002 if batch_size == 1 else 0.02
    assert_matches_reference(
        2 * BLOCK + 1, output="logistic", batch_size=batch_size, learning_rate=rate
    )


@pytest.mark.parametrize("classes", [2, LANES, LANES + 1, 100])
def test_many_classes(classes):
    assert_matches_reference(110, output="softmax", classes=classes, batch_size=100)


@pytest.mark.parametrize("inputs", [1, 6])
def test_memory_layout_changes_nothing(inputs):
    X, y, _ = problem(40, inputs)
    frozen = X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    job = Job(NetSettings(epochs=2, batch_size=8))
    wanted = train(TrainingSet(X, y, "linear"), job)
    for table in (frozen, np.asfortranarray(X), strided, X.astype(">f8")):
        found = train(TrainingSet(table, y, "linear"), job)
        assert bits(found) == bits(wanted)
        assert np.array_equal(found.logits(table), wanted.logits(X))
    assert len(kernels.train_steps.signatures) == len(kernels.predict_rows.signatures) == 1


def test_a_rows_prediction_does_not_depend_on_its_neighbours():
    data = small_set(2 * BLOCK + 5)
    net = train(data, Job(NetSettings(hidden=21, epochs=1)))
    alone = np.concatenate([net.logits(row[None]) for row in data.table])
    assert np.array_equal(alone, net.logits(data.table))


def test_initial_weights_are_uniform_within_pytorchs_bounds():
    net = train(small_set(5, 100), Job(NetSettings(hidden=400, epochs=0)))
    for values, bound in [(net.hidden_weights, 0.1), (net.output_weights, 0.05)]:
        assert 0.97 * bound < np.abs(values).max() <= np.float32(bound)
        assert values.std() == pytest.approx(bound / 3**0.5, rel=0.06)
    assert np.abs(np.corrcoef(net.hidden_weights) - np.eye(100)).max() < 0.25


def test_the_two_seeds_are_apart():
    def trained(epochs, **seeds):
        return bits(train(small_set(), Job(NetSettings(epochs=epochs, batch_size=9), **seeds)))

    assert trained(0) == trained(0, order_seed=1) != trained(0, weight_seed=1)
    assert trained(1) != trained(1, order_seed=1)


def test_shuffling_gives_every_order_equally_often():
    seen = []
    for epoch in range(2400):
        order = np.arange(5)
        kernels.shuffle(order, 4, 7, epoch)
        seen.append(order)
    orders, counts = np.unique(seen, axis=0, return_counts=True)
    assert len(orders) == 24 and (orders[:, 4] == 4).all()
    assert counts.min() > 60 and counts.max() < 140


def test_a_network_does_not_depend_on_its_companions():
    data, rng = small_set(), np.random.default_rng(0)
    jobs = [
        Job(
            NetSettings(
                hidden, optimizer=optimizer, schedule=schedule, epochs=epochs, batch_size=32
            ),
            columns,
        )
        for hidden, columns in [(3, None), (3, np.array([1, 4])), (20, np.arange(9))]
        for optimizer, schedule, epochs in itertools.product(OPTIMIZERS, SCHEDULES, (0, 2, 5))
    ]
    jobs = [jobs[at] for at in rng.permutation(len(jobs))]
    alone = [bits(train(data, job)) for job in jobs]
    assert [bits(net) for net in train_population(data, jobs)] == alone
    with Workers(2) as pool:
        assert [bits(net) for net in train_population(data, jobs, pool)] == alone


def test_jobs_that_differ_in_epochs_are_one_run(monkeypatch):
    steps, real = [], kernels.train_steps
    monkeypatch.setattr(
        kernels, "train_steps", lambda *args: (steps.append(args[-1] - args[-2]), real(*args))
    )
    train_population(small_set(), [Job(NetSettings(epochs=n, batch_size=None)) for n in (7, 2, 4)])
    assert sum(steps) == 7


def test_returning_to_python_changes_nothing(monkeypatch):
    job = Job(NetSettings(optimizer="adam", schedule="linear", batch_size=17, epochs=3))
    whole = bits(train(small_set(), job))
    monkeypatch.setattr(training, "_OPERATIONS_PER_CALL", 1)
    assert bits(train(small_set(), job)) == whole


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_diverged_network_stops_and_harms_nothing(activation):
    data, sound = small_set(), Job(NetSettings(epochs=3))
    wild = Job(NetSettings(activation=activation, learning_rate=1e4, epochs=10**9))
    broken, companion = train_population(data, [wild, sound])
    assert broken.diverged and not companion.diverged
    assert bits(companion) == bits(train(data, sound))


def test_subnormal_numbers_work_again_afterwards():
    data = small_set()
    for rate in (0.01, 1e4):
        train(data, Job(NetSettings(learning_rate=rate, epochs=50))).logits(data.table)
        halved = np.array([1.5e-38], np.float32) / np.float32(4)
        assert halved.view(np.uint32)[0] > 0


def test_nothing_is_written_outside_the_buffers(monkeypatch):
    guard, fences = 4096, []

    def fenced(size, dtype, value):
        memory = np.full(size + 2 * guard, value, dtype)
        memory[guard:-guard] = 0
        fences.append((memory, memory.copy()))
        return memory[guard:-guard]

    def fenced_indices(indices, slack=network.SLACK):
        padded = fenced(len(indices) + slack, np.int64, 0)
        padded[: len(indices)] = indices
        return padded

    for module in (network, training):
        monkeypatch.setattr(module, "carve", lambda *sizes: [fenced(n, "f4", 7e7) for n in sizes])
        monkeypatch.setattr(module, "with_slack", fenced_indices)
    shapes = itertools.product((1, BLOCK - 1, BLOCK + 1), (1, 9), (1, 2 * LANES, 5 * LANES + 1))
    for (rows, inputs, hidden), output in itertools.product(shapes, OUTPUTS):
        options = {"activation": "tanh", "batch_size": None, "group_lasso": 0.01}
        assert_matches_reference(rows, inputs, output, LANES + 1, hidden=hidden, **options)
    assert fences
    for memory, before in fences:
        for side in (slice(guard), slice(-guard, None)):
            assert np.array_equal(memory[side], before[side])


@pytest.mark.parametrize("columns", [[11], [-1]])
def test_columns_outside_the_table_are_refused(columns):
    with pytest.raises(IndexError, match="outside the table"):
        train(small_set(), Job(NetSettings(), np.array(columns)))


def test_an_endless_training_ends_with_its_pool(monkeypatch):
    started, endings = threading.Event(), []
    monkeypatch.setattr(training, "checkpoint", lambda: (started.set(), workers.checkpoint()))

    def work(epochs):
        try:
            train(small_set(), Job(replace(NetSettings(), epochs=epochs)))
        except CancelledError:
            endings.append("cancelled")

    def interrupted():
        yield 10**8
        started.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Workers(1) as pool:
        list(pool.stream(work, interrupted()))
    assert endings == ["cancelled"]


@pytest.mark.parametrize(
    "bad",
    [
        {"hidden": 0},
        {"hidden": 2.5},
        {"epochs": -1},
        {"batch_size": 0},
        {"learning_rate": float("nan")},
        {"weight_decay": float("inf")},
        {"momentum": 1.1},
        {"activation": "rleu"},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(EvosiftError, match=next(iter(bad))):
        NetSettings(**bad)
