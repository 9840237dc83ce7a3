import numpy as np
import pytest
from search.planted import dataset, linear_problem, record, toy_search

from evosift.config import SearchConfig
from evosift.search.contracts import ALL_ROWS, Candidate, FoldScore
from evosift.search.fitting import fit
from evosift.search.journal import Journal, fold_score_key
from evosift.search.strategies.guided import Guided
from evosift.workers import Workers


def test_a_fold_score_comes_back_to_the_bit(tmp_path):
    logits = np.array([[1 / 3, np.inf], [np.nan, 1e-42]], np.float32)
    Journal(tmp_path / "j").record({"k": FoldScore({"a": 0.1 + 0.2, "b": np.nan}, None, logits)})
    back = Journal(tmp_path / "j").fold_scores["k"]
    assert back.metrics["a"] == 0.1 + 0.2 and np.isnan(back.metrics["b"])
    assert back.reliance is None
    assert back.logits.shape == (2, 2) and back.logits.tobytes() == logits.tobytes()


def test_keys_name_what_is_trained():
    one, both = np.array([True, False]), np.array([True, True])
    plain = Candidate(one, {"a": 1, "b": 2})
    twin = Candidate(both, {"b": 2, "a": 1}, fold_masks=np.array([one, both]), genome="other")
    assert fold_score_key(plain, 0) == fold_score_key(twin, 0)
    others = [(plain, 0), (plain, 1), (twin, 1), (twin, ALL_ROWS), (Candidate(one, {"a": 1}), 0)]
    assert len({fold_score_key(*pair) for pair in others}) == 5


@pytest.mark.parametrize("share", [0, 0.013, 0.5, 0.9999])
def test_a_search_resumes_from_a_torn_journal(tmp_path, share):
    path = tmp_path / "journal"
    whole = toy_search(Guided, journal=Journal(path), budget=30)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    survivors = len(Journal(path).fold_scores)
    resumed = toy_search(Guided, journal=Journal(path), budget=30)
    assert record(resumed) == record(whole) and resumed.n_trained == whole.n_trained
    assert len(resumed.evaluator.calls) == whole.n_trained - survivors > 0
    assert toy_search(Guided, journal=Journal(path), budget=30).evaluator.calls == []


def test_an_altered_line_is_not_believed(tmp_path):
    path = tmp_path / "journal"
    Journal(path).record({"a": FoldScore({"skill": 0.25}), "b": FoldScore({"skill": 0.5})})
    path.write_bytes(path.read_bytes().replace(b"0.25", b"0.95"))
    assert list(Journal(path).fold_scores) == ["b"]


def test_resumed_networks_predict_the_same_to_the_bit(tmp_path):
    data, path = dataset(*linear_problem(60)), tmp_path / "journal"

    def predictions(n_candidates, journal):
        with Workers() as workers:
            config = SearchConfig(n_candidates=n_candidates).check()
            return (
                fit(config, data, 0, workers, journal=journal).model.predict(data.values).tobytes()
            )

    predictions(14, Journal(path))
    assert predictions(25, Journal(path)) == predictions(25, None)
