"""LIME for tables (Ribeiro, Singh and Guestrin 2016), with the ``lime`` package's defaults."""

import warnings

import numpy as np

from evosift.errors import EvosiftError, EvosiftWarning, counted
from evosift.measures.lime_samples import Sampler
from evosift.measures.request import AnyModel, Explanation, Request, blocks
from evosift.measures.surrogate import Samples, Surrogate
from evosift.nets.model import Model
from evosift.workers import checkpoint

_SAMPLES = 5000  # the lime package's default
_SAMPLE_CELLS = 2**23  # wide tables get fewer samples, to keep them within 32 MiB
_FEWEST_SAMPLES = 500  # which leave about three times the noise of the default
_SAMPLES_FOR_AN_INPUT = 5  # with fewer, a joint fit has over a quarter more variance
_LEAST_WEIGHT = 1.0  # of all the samples together: below it, the row itself outweighs them


def lime(
    request: Request,
    *,
    n_samples: int | None = None,
    bins: bool = True,
    kernel_width: float | None = None,
) -> np.ndarray:
    """Return mean absolute coefficients, summed over each tie."""
    coefficients = _fit_surrogates(request, n_samples, bins, kernel_width).parts
    return request.sum_over_ties(request.mean_over_rows(np.abs(coefficients)))


def explain_lime(
    request: Request,
    *,
    n_samples: int | None = None,
    bins: bool = True,
    kernel_width: float | None = None,
) -> Explanation:
    """Return each row's coefficients, summed over each tie, and its intercept."""
    coefficients, intercepts = _fit_surrogates(request, n_samples, bins, kernel_width)
    return Explanation(
        request.sum_over_ties(coefficients.swapaxes(0, 1)).swapaxes(0, 1), intercepts
    )


def _fit_surrogates(
    request: Request, n_samples: int | None, bins: bool, kernel_width: float | None
) -> Explanation:
    if len(request.background) < 2:
        raise EvosiftError("LIME needs to see how inputs vary. Give training rows as background.")
    used = np.flatnonzero(request.model.support)
    model = request.model.trimmed() if isinstance(request.model, Model) else request.model
    rows, count = request.rows.values[:, used], len(used)
    n_samples = n_samples or int(np.clip(_SAMPLE_CELLS // count, _FEWEST_SAMPLES, _SAMPLES))
    jointly = count <= max(_SAMPLES, n_samples) // _SAMPLES_FOR_AN_INPUT
    width = kernel_width or 0.75 * np.sqrt(count)
    sampler = Sampler(request.typical_values.take(used, axis=1), model.schema.is_category, bins)
    samples, outputs = _draw(request, model, sampler, n_samples - 1)
    if kernel_width is not None:
        _check_width(samples, width)

    def explain(job: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, float]:
        key, own = job
        surrogate = Surrogate(samples, key, width)
        fits = [surrogate.fit(*pair, jointly) for pair in zip(outputs, own, strict=True)]
        slopes, intercepts = map(np.array, zip(*fits, strict=True))
        return (slopes * sampler.varies).T, intercepts, surrogate.weight_of_samples

    jobs = zip(sampler.see(rows), request.outputs(model.predict(rows)), strict=True)
    slopes, intercepts, weights = map(np.array, zip(*request.map(explain, jobs), strict=True))
    if lonely := int((weights < _LEAST_WEIGHT).sum()):
        warnings.warn(
            f"LIME's samples are too far from {counted(lonely, 'row')} to carry weight, so those "
            f"coefficients mean little. Use a kernel_width above {width:.3g}, or bins=True.",
            EvosiftWarning,
            stacklevel=2,
        )
    coefficients = np.zeros((*request.rows.values.shape, len(outputs)))
    coefficients[:, used] = slopes
    return Explanation(coefficients, intercepts)


def _draw(
    request: Request, model: AnyModel, sampler: Sampler, count: int
) -> tuple[Samples, np.ndarray]:
    """Return the samples, and the model's outputs for them as (outputs, samples)."""
    samples, inputs = Samples(count, sampler.matched), len(sampler.matched)

    def draw(block: slice) -> np.ndarray:
        checkpoint()
        rng = np.random.default_rng([request.seed, block.start])
        values = sampler.draw(block.stop - block.start, rng)
        samples.put(block, sampler.see(values))
        return request.outputs(model.predict(values))

    runs = blocks(count, inputs, max(2**16, min(100 * inputs, 2**19)))
    return samples, np.concatenate(request.map(draw, runs)).T.copy()


def _check_width(samples: Samples, width: float) -> None:
    """Refuse a kernel under which typical samples have no neighbours but themselves."""
    keys = samples.seen[:9, samples.places]
    neighbours = [Surrogate(samples, key, width).weight_of_samples - 1 for key in keys]
    if np.median(neighbours) < _LEAST_WEIGHT:
        raise EvosiftError(
            f"kernel_width={width:g} is so narrow that the row itself has nearly all the weight, "
            "and LIME has nothing to fit. Leave it out for the default, 0.75 × √inputs."
        )
