"""``uci_eeg_features.mat``: the ready-made features of the UCI study that Hill worked from."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import scipy  # loads scipy.io only when it is used

from evosift.eeg.faults import UnreadableError, decoding
from evosift.eeg.settings import HILL_BANDS
from evosift.errors import listing

UCI_CHANNELS = (
    "FP1 FP2 F7 F8 AF1 AF2 FZ F4 F3 FC6 FC5 FC2 FC1 T8 T7 CZ C3 C4 CP5 CP6 CP1 CP2 P3 P4 PZ P8 P7 "
    "PO2 PO1 O2 O1 X AF7 AF8 F5 F6 FT7 FT8 FPZ FC4 FC3 C6 C5 F2 F1 TP8 TP7 AFZ CP3 CP4 P5 P6 C1 C2 "
    "PO7 PO8 FCZ POZ OZ P2 P1 CPZ nd Y"
)
"""In the order of the study's raw trials."""
LABELS = {
    "subjectid": "subject",
    "trialnum": "trial",
    "y_stimulus": "stimulus",
    "y_alcoholic": "alcoholic",
}


def is_feature_file(path: Path) -> bool:
    """Whether a MATLAB file has the study's class labels, which no plain recording has."""
    with suppress(UnreadableError), decoding():
        return any(name == "y_alcoholic" for name, *_ in scipy.io.whosmat(path))
    return False


def read_feature_file(path: Path, column_order: str | None) -> pd.DataFrame:
    """Read the file. It does not name its columns, so they get names only if the order is given."""
    content = scipy.io.loadmat(path)
    if missing := [key for key in ("data", *LABELS) if key not in content]:
        raise ValueError(f"it lacks {listing(missing)}, which the UCI study's feature file has")
    channels = UCI_CHANNELS.split()
    if column_order == "by-channel":
        names = [f"{channel}_{band}" for channel in channels for band in HILL_BANDS]
    elif column_order == "by-band":
        names = [f"{channel}_{band}" for band in HILL_BANDS for channel in channels]
    else:
        names = [f"x{at}" for at in range(len(channels) * len(HILL_BANDS))]
    labels = pd.DataFrame({name: content[key].ravel().astype(int) for key, name in LABELS.items()})
    if content["data"].shape != (len(labels), len(names)):
        raise ValueError(f"its data is {content['data'].shape}, not {(len(labels), len(names))}")
    return pd.concat([labels, pd.DataFrame(content["data"], columns=names)], axis=1)
