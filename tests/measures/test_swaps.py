import numpy as np
import pytest
from measures.made_up import CATEGORY, GAPPY, SKEWED, UNUSED, messy_ensemble

from evosift.measures import Swapper

CHANGED = [[], [UNUSED], [CATEGORY], [SKEWED, UNUSED, GAPPY, 9]]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("inputs", CHANGED)
def test_changed_inputs_predict_as_the_model_does(n_classes, inputs):
    model, data = messy_ensemble(n_classes)
    values, rng = data.values[:37], np.random.default_rng(1)
    swapper, orders = Swapper(model, values), rng.integers(37, size=(3, 37))
    changed = np.repeat(values[None], 3, axis=0)
    changed[:, :, inputs] = values[:, inputs][orders]
    expected = [model.predict(each) for each in changed]
    np.testing.assert_allclose(swapper.shuffled(inputs, orders), expected, atol=1e-5)
    np.testing.assert_allclose(swapper.replaced(inputs, changed[:, :, inputs]), expected, atol=1e-5)

    changed[:, :, inputs] = new = data.values[50:53, None, inputs]
    expected = [model.predict(each) for each in changed]
    np.testing.assert_allclose(swapper.replaced(inputs, new), expected, atol=1e-5)


def test_ties_together_equal_ties_alone_and_no_change_is_exact():
    model, data = messy_ensemble(2)
    swapper, orders = Swapper(model, data.values), np.arange(len(data))[None, ::-1]
    together = swapper.each_shuffled(CHANGED, orders)
    assert np.array_equal(together, [swapper.shuffled(tie, orders) for tie in CHANGED])
    assert np.array_equal(together[1, 0], swapper.unchanged())
