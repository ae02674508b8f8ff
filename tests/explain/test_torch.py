import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import trustmo as tm
from trustmo.explain.gradients import differentiate
from trustmo.explain.methods.gradient import gradient
from trustmo.models.wrapping import wrap_model

torch = pytest.importorskip("torch")
nn = torch.nn
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))


def module(n_inputs, n_outputs, *last):
    torch.manual_seed(0)
    layers = nn.Linear(n_inputs, 8), nn.Tanh(), nn.Dropout(), nn.Linear(8, n_outputs)
    return nn.Sequential(*layers, *last)


@pytest.mark.parametrize(
    "make",
    [
        lambda: module(3, 1).double(),
        lambda: module(3, 3).double(),
        lambda: module(3, 3, nn.Softmax(1)).double(),
        lambda: tm.TorchModel(module(3, 1).double(), classes=["no", "yes"], output="logits"),
        lambda: tm.TorchModel(module(3, 3).double(), classes="xyz", output="logits"),
        lambda: tm.TorchModel(
            module(3, 1, nn.Sigmoid()).double(), classes=[0, 1], output="probabilities"
        ),
    ],
)
def test_autograd_matches_finite_differences(make):
    model = wrap_model(make(), TABLE)
    steps = [model.outputs(TABLE + h) - model.outputs(TABLE - h) for h in 1e-5 * np.eye(3)]
    slopes = np.stack(steps, axis=-1) / 2e-5
    for target in range(slopes.shape[1]):
        found = gradient(differentiate(model, TABLE), TABLE, target)
        np.testing.assert_allclose(found, slopes[:, target], atol=1e-8)


def test_a_module_behind_preprocessing_is_audited_and_left_as_it_was(loans, lender, quick):
    X, y = loans
    encoder = clone(lender[0]).fit(X)
    net = module(encoder.transform(X).shape[1], 2)
    model = tm.TorchModel(net, preprocess=encoder, classes=["no", "yes"], output="logits")
    result = tm.audit(
        model,
        X,
        y,
        sensitive_features="sex",
        favorable_label="yes",
        explainers=["integrated_gradients"],
        **quick,
    )
    assert result.explanations.scores.loc["integrated_gradients", "faithfulness"] > 0.95
    assert result.explanations.features == tuple(X)
    assert net.training and all(p.grad is None for p in net.parameters())


def test_the_meaning_of_the_outputs_is_not_guessed():
    with pytest.raises(tm.InputError, match="output='logits'"):
        tm.TorchModel(module(3, 2), classes=["no", "yes"])
    with pytest.raises(tm.ModelError, match="scores 3 classes"):
        tm.MOFAE(tm.TorchModel(module(3, 3), classes=["no", "yes"], output="logits"), TABLE)
