"""The door into the compiled trainer: one network, or a mixed population on threads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evosift.nets import kernels
from evosift.nets.compiler import LANES
from evosift.nets.network import Network, PaddedNet, as_table, carve, check_indices, with_slack
from evosift.nets.passes import BLOCK
from evosift.nets.settings import OPTIMIZERS, NetSettings
from evosift.nets.tiles import SLACK
from evosift.workers import Workers, checkpoint

_OPERATIONS_PER_CALL = 2e9  # some tens of milliseconds, so that Ctrl-C is felt at once
_LOOKAHEAD = 2 * BLOCK + SLACK  # a block, the next one that is fetched ahead, and a last tile
# Keys for the initial weights that belong to no column.
_HIDDEN_BIAS_KEY, _OUTPUT_BIAS_KEY, _FIRST_OUTPUT_KEY = -1, -2, -3


class TrainingSet:
    """Some rows of a table, with their targets and weights. It does not copy the table.

    ``targets`` and ``weights`` have an entry for every row of the table. Targets are values for a
    linear output, else class numbers. ``owners`` gives the input behind each column, ascending:
    the columns of one input share a group-lasso penalty. ``offset`` is added to the outputs and
    never learnt, so that weight decay pulls a network towards it and not towards zero.
    """

    def __init__(
        self,
        table: np.ndarray,
        targets: np.ndarray,
        output: str,
        *,
        n_outputs: int = 1,
        rows: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        owners: np.ndarray | None = None,
        offset: np.ndarray | float = 0.0,
    ) -> None:
        self.table, self.output, self.n_outputs = as_table(table), output, n_outputs
        rows = np.arange(len(table)) if rows is None else np.asarray(rows, np.int64)
        weights = np.ones(len(table)) if weights is None else weights
        self.rows = rows[weights[rows] > 0]
        if not len(self.rows):
            raise ValueError("There is no training row with a weight above zero.")
        self.targets = np.asarray(targets[self.rows], np.float32)
        self.weights = (weights[self.rows] / weights[self.rows].mean()).astype(np.float32)
        self.owners = np.arange(table.shape[1]) if owners is None else owners
        self.offset = offset


@dataclass(frozen=True, eq=False)
class Job:
    """One network to train. ``columns=None`` reads them all."""

    settings: NetSettings
    columns: np.ndarray | None = None
    weight_seed: int = 0
    order_seed: int = 0


def operations(rows: int, columns: int, hidden: int, epochs: int = 1) -> float:
    """Estimate the arithmetic in a training, the same on every machine.

    Beside the two matrix products, a hidden unit costs each row about as much as 12 more inputs.
    """
    return 4.0 * rows * (columns + 12) * max(hidden, 16) * epochs


class Training:
    """One network in training. It starts from PyTorch's default initial weights."""

    def __init__(self, data: TrainingSet, job: Job) -> None:
        self._data, self._settings, self._step = data, job.settings, 0
        every = job.columns is None
        self._columns = np.arange(data.table.shape[1]) if every else np.array(job.columns, np.int64)
        check_indices(data.table, data.rows, self._columns)
        table, rows, columns = self._compact()
        self._rows = table.ravel(), rows * table.shape[1], data.targets, data.weights
        settings = job.settings
        self._net = net = PaddedNet(
            columns, int(settings.hidden), data.n_outputs, settings.activation, data.output
        )
        self._initialise(job.weight_seed)
        net.offset[:] = data.offset
        owners = data.owners[self._columns]
        self._bounds = np.flatnonzero(np.concatenate(([True], owners[1:] != owners[:-1], [True])))
        size = len(net.weights)
        gradient, moments, *scratch = carve(size, 2 * size, BLOCK, BLOCK + LANES, net.width)
        order = with_slack(np.arange(len(rows)), _LOOKAHEAD)
        self._state = (
            net.weights,
            gradient,
            moments,
            order,
            np.zeros(_LOOKAHEAD, np.int64),
            *scratch,
        )
        batch_size = min(int(settings.batch_size or len(rows)), len(rows))
        self._steps_per_epoch = -(-len(rows) // batch_size)
        cost = operations(batch_size, len(columns), settings.hidden)
        self._steps_per_call = max(1, int(_OPERATIONS_PER_CALL / cost))
        self._rule = self._make_rule(batch_size, job.order_seed)

    def _compact(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Copy a sparse mask's columns together, so that the others take no room in the cache."""
        table, rows, columns = self._data.table, self._data.rows, self._columns
        if 2 * len(columns) > table.shape[1]:
            return table, rows, columns
        compact = np.empty((len(rows), len(columns)), np.float32)
        kernels.gather(table, rows, columns, compact)
        return compact, np.arange(len(rows)), np.arange(len(columns))

    def _initialise(self, seed: int) -> None:
        # Weights are drawn by column, so that networks with similar masks start alike.
        net, units, outputs = self._net, int(self._settings.hidden), self._data.n_outputs
        keys = np.append(self._columns, _HIDDEN_BIAS_KEY)
        kernels.fill_uniform(net.inner, keys, units, len(self._columns) ** -0.5, seed)
        keys = _FIRST_OUTPUT_KEY - np.arange(outputs)
        kernels.fill_uniform(net.outer, keys, units, units**-0.5, seed)
        keys = np.array([_OUTPUT_BIAS_KEY])
        kernels.fill_uniform(net.output_bias.reshape(1, -1), keys, outputs, units**-0.5, seed)

    def _make_rule(self, batch_size: int, order_seed: int) -> tuple[float, ...]:
        settings = self._settings
        steps = max(1, settings.epochs * self._steps_per_epoch)
        rule = kernels.Rule(
            optimizer=OPTIMIZERS.index(settings.optimizer),
            learning_rate=float(settings.learning_rate),
            fade=float(1 / steps if settings.schedule == "linear" else 0),
            momentum=float(settings.momentum),
            weight_decay=float(settings.weight_decay),
            group_lasso=float(settings.group_lasso),
            batch_size=batch_size,
            units=int(settings.hidden),
            order_seed=int(order_seed),
        )
        return tuple(rule)

    def run_to(self, epoch: int) -> Network:
        """Train until ``epoch`` epochs are done, and return a copy of the network as it stands."""
        net, last = self._net, int(epoch) * self._steps_per_epoch
        while self._step < last and np.isfinite(net.output_bias[0]):
            checkpoint()
            stop = min(last, self._step + self._steps_per_call)
            kernels.train_steps(
                net.layout, self._rule, self._rows, self._state, self._bounds, self._step, stop
            )
            self._step = stop
        units = self._settings.hidden
        return Network(
            self._columns,
            net.inner[:-1, :units].copy(),
            net.inner[-1, :units].copy(),
            net.outer[:, :units].T.copy(),
            net.output_bias + net.offset,
            self._settings.activation,
            self._data.output,
        )


def train(data: TrainingSet, job: Job) -> Network:
    """Train one network."""
    return Training(data, job).run_to(job.settings.epochs)


def train_population(
    data: TrainingSet, jobs: Sequence[Job], workers: Workers | None = None
) -> list[Network]:
    """Train any mix of networks. Each comes out exactly as if it had been trained alone.

    Jobs that differ only in epochs, at a constant rate, are snapshots of a single run.
    """
    runs = defaultdict(list)
    for index, job in sorted(enumerate(jobs), key=lambda pair: pair[1].settings.epochs):
        shared = {"epochs": 0} if job.settings.schedule == "constant" else {}
        settings = tuple((vars(job.settings) | shared).values())
        columns = None if job.columns is None else np.asarray(job.columns, np.int64).tobytes()
        runs[settings, columns, job.weight_seed, job.order_seed].append(index)

    def run(indices: list[int]) -> dict[int, Network]:
        training = Training(data, jobs[indices[-1]])
        return {index: training.run_to(jobs[index].settings.epochs) for index in indices}

    def cost(indices: list[int]) -> float:
        job = jobs[indices[-1]]
        inputs = data.table.shape[1] if job.columns is None else len(job.columns)
        return operations(1, inputs, job.settings.hidden, job.settings.epochs)

    longest_first = sorted(runs.values(), key=cost, reverse=True)
    done = workers.map(run, longest_first) if workers else map(run, longest_first)
    networks = {index: network for part in done for index, network in part.items()}
    return [networks[index] for index in range(len(jobs))]
