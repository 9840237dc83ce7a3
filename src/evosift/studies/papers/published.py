"""The numbers that the papers print."""

import pandas as pd

HILL_SHAPE = {"rows": 11_057, "subjects": 122, "inputs": 192}
HILL_TABLE_3 = pd.DataFrame(
    [
        ("Grid", "20, 0.0003, full, 100, adam, 0, sigmoid, 1e-10", 0.6107, 0.50),
        ("EA1", "45, 0.0001, full, 250, adam, 0.94, relu, 9e-07", 0.6058, 0.52),
        ("EA2", "14, 0.002, 200, 100, sgd, 0.8, relu, 0.002", 0.6111, 0.53),
    ],
    columns=["approach", "published_settings", "published_accuracy", "published_auc"],
)
HILL_TABLE_4 = pd.DataFrame(
    [
        ("Full", "", 192, 0.6111, None),
        ("Q", "small", 16, 0.6227, 0.6196),
        ("Q", "large", 64, 0.6236, 0.6116),
        ("Arctan", "small", 16, 0.6187, 0.6212),
        ("Arctan", "large", 64, 0.6227, 0.6129),
        ("LIME", "small", 16, 0.6234, 0.6120),
        ("LIME", "large", 64, 0.6141, 0.6235),
        ("GA1", "", 86, 0.6157, None),
        ("GA2", "", 56, 0.6215, None),
    ],
    columns=["method", "set", "published_inputs", "published_accuracy", "published_contra"],
)

ZHENG_SHAPE = {"rows": 153, "inputs": 14}
ZHENG = {
    "inputs": [1, 2, 8, 10, 11, 13],
    "hidden": 14,
    "learning_rate": 0.22,
    "epochs": 360,
    "baseline_r2": 0.8535,
    "final_r2": 0.918,
    "rankings": {
        "magnitude": [11, 1, 4, 9, 13, 7, 5, 14, 8, 6, 10, 12, 2, 3],
        "sensitivity_sd": [7, 4, 6, 12, 8, 10, 13, 5, 3, 2, 11, 1, 9, 14],
        "sensitivity_mean": [11, 9, 14, 1, 5, 4, 7, 12, 13, 6, 3, 2, 8, 10],
        "weight_angle": [1, 9, 11, 14, 4, 8, 3, 2, 5, 7, 10, 12, 6, 13],
    },
}
