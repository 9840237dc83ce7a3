"""Take blinks and eye movements out of a recording with MNE's ICA."""

import mne
import numpy as np
from scipy import stats

from evosift.eeg.channels import BESIDE_THE_EYES, FRONTAL, lying_at
from evosift.eeg.concerns import Concern, Topic
from evosift.eeg.recording import Recording
from evosift.eeg.signals import Signals
from evosift.eeg.spectra import welch_segments
from evosift.eeg.units import VOLTS
from evosift.errors import EvosiftError, counted

_MOST_COMPONENTS = 20
"""The eyes are among the strongest sources, and more would need longer recordings."""
_SAMPLES_FOR_A_WEIGHT = 20


def remove_eyes(recording: Recording, signals: Signals) -> None:
    """Subtract, in place, the components that are strongest by the eyes, slow and sporadic."""
    good = np.flatnonzero(~signals.bad & ~signals.always_flat)
    names = [*recording.channels, *[""] * (len(signals.bad) - signals.n_measured)]
    near = np.logical_or(lying_at(FRONTAL, names), lying_at(BESIDE_THE_EYES, names))[good]
    if not near.any() or near.all():
        raise EvosiftError(
            "Finding the eyes needs live electrodes on the forehead, such as Fp1, and others "
            "behind them. Leave out --remove, or measure more channels."
        )
    samples = _without_drift(signals, good)
    count = min(_MOST_COMPONENTS, int(np.sqrt(samples.shape[1] / _SAMPLES_FOR_A_WEIGHT)))
    if count >= 2:
        count = min(count, np.linalg.matrix_rank(np.cov(samples), rtol=1e-6))
    if count < 2:
        raise EvosiftError("It has too little signal for ICA. Leave out --remove.")
    info = mne.create_info(len(good), signals.rate, "eeg")
    raw = mne.io.RawArray(samples * VOLTS["uV"], info)
    raw.filter(1, None, method="iir")  # it is so already, but MNE must know
    ica = mne.preprocessing.ICA(int(count), method="infomax", fit_params={"extended": True}, rng=0)
    sources = ica.fit(raw, decim=max(1, int(signals.rate // 100))).get_sources(raw).get_data()
    hertz, parts = welch_segments(sources[None], signals.rate)
    power = (abs(parts) ** 2).mean(axis=0)
    is_slow = power[:, hertz <= 5].sum(axis=1) > power[:, hertz > 5].sum(axis=1)
    patterns = ica.get_components()
    is_frontal = near[abs(patterns - np.median(patterns, axis=0)).argmax(axis=0)]
    eyes = np.flatnonzero(is_frontal & is_slow & (stats.kurtosis(sources, axis=1) > 1))
    recording.concerns.append(Concern(Topic.EYES, counted(len(eyes), "component")))
    # All channels are of one type, so MNE's whitening is one factor, which cancels.
    filters = ica.unmixing_matrix_ @ ica.pca_components_[:count]
    removal = patterns[:, eyes] @ filters[eyes]
    signals.microvolts[..., good, :] -= removal @ signals.microvolts[..., good, :]


def _without_drift(signals: Signals, channels: np.ndarray) -> np.ndarray:
    """Join the stretches, each filtered alone so that no jump lies between two."""
    pieces = [np.empty((len(channels), 0))]
    for first, stop in signals.stretches(round(signals.rate / 2)):
        piece = np.ascontiguousarray(signals.microvolts[..., channels, first:stop])
        piece = mne.filter.filter_data(piece, signals.rate, 1, None, method="iir")
        pieces += list(piece) if signals.is_cut else [piece]
    return np.hstack(pieces)
