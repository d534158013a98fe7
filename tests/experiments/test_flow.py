import numpy as np
import pytest
import torch

import shortcut as sc
from shortcut.experiments.forecast import flow
from shortcut.experiments.forecast.flow import Flow
from shortcut.experiments.forecast.mean_kernel import Constants


@pytest.mark.parametrize(("activation", "tolerance"), [("linear", 0.05), ("relu", 0.08), ("tanh", 0.15)])
def test_the_initial_kernel_is_the_mean_of_real_networks_by_autograd(activation, tolerance):
    task = sc.Vectors()
    model = sc.MLP(3, 128, activation)
    x = np.array([[6, 1], [2, -3], [0.3, 0.2]])
    inputs = torch.tensor(np.pad(np.concatenate([x, -x]), [(0, 0), (0, task.dimension - 2)]), dtype=torch.float32)
    kernels = []
    for seed in range(100):
        network = model.build([task.dimension], seed)
        parts = [torch.autograd.grad(network(row).sum(), list(network.parameters())) for row in inputs]
        jacobian = torch.stack([torch.cat([part.flatten() for part in row]) for row in parts])
        kernels.append((jacobian[:3] @ jacobian.T).numpy())
    ours = np.hstack(Flow(task, model).kernel(x, np.full(3, 1 / 3), np.zeros(3)))
    scale = np.sqrt(np.outer(ours.diagonal(), np.tile(ours.diagonal(), 2)))
    assert np.abs((np.mean(kernels, axis=0) - ours) / scale).max() < tolerance


@pytest.mark.parametrize("correlation", [-0.9, 0.6, 0.9])
def test_the_grid_has_the_populations_moments(correlation):
    latents = sc.Vectors(correlation=correlation).latents
    z, weights, target = flow.population(latents)
    assert (weights * target) @ z == pytest.approx(latents.means, rel=0.02)
    assert (z.T * weights) @ z == pytest.approx(np.outer(latents.means, latents.means) + latents.covariance, abs=0.06)


def test_a_fixed_linear_kernel_gives_the_spectral_filter():
    task = sc.Vectors(train_size=400_000)
    time = 100 * (2 * 128 / 129 + 2 * 128 / 228)
    amplitudes = np.array([1.6, 0.1])
    z = task.latents.probe_grid()
    operator = sc.theory.Spectrum("linear", sc.theory.Mixture(amplitudes, task.latents.means).quadrature(2))
    for share in (0.1, 0.3, 1):
        expected = sc.measures.reliance(operator.predict(z * amplitudes, sc.theory.gradient_flow(share * time)), z)
        training = sc.Training(batch_size=task.train_size, epochs=round(share * 5000))
        ours = Flow(task, sc.MLP(1, 128, "linear", training)).reliance(grows=False)
        assert ours == pytest.approx(expected, abs=0.03)


def test_growth_follows_a_trained_linear_network_where_the_fixed_kernel_does_not(root, monkeypatch):
    # With one linear hidden layer the growth of both layers is derived, so nothing here is fitted.
    task = sc.Vectors(sc.Feature(0.85, 0.4), sc.Feature(0.9, 0.05))
    measured = sc.sweep(task, sc.MLP(1, activation="linear"), recorded=root / "book/runs").reliance.mean()
    ours = Flow(task, sc.MLP(1, 128, "linear"))
    monkeypatch.setattr(flow, "STRIDE", 0.05)
    assert ours.reliance() == pytest.approx(measured, abs=0.06)
    assert ours.reliance(grows=False) > measured + 0.4


def test_growth_adds_no_bend_to_a_relu_layers_kernel():
    layer = Flow(sc.Vectors(), sc.MLP(1, 128, "relu"), Constants(straight=1))
    x = np.array([[6, 1], [2, -3], [0.3, 0.2]])
    before, after = (layer.kernel(x, np.full(3, 1 / 3), np.zeros(3), grown) for grown in (0, 4))
    assert after - before == pytest.approx(np.stack([2 * x @ x.T, -2 * x @ x.T]))


@pytest.mark.parametrize("correlation", [-0.9, 0.6])
def test_the_grid_gives_a_smooth_functions_slopes(correlation):
    z, weights, _ = flow.population(sc.Vectors(correlation=correlation).latents)
    direction = np.array([0.5, 0.9])
    f = np.tanh(z @ direction)
    assert (np.abs(flow.derivatives(z) @ f - np.outer(direction, 1 - f**2)) @ weights).max() < 0.02


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_the_first_layer_and_the_readout_of_a_real_network_grow_at_the_chapters_rates(activation):
    network = sc.MLP(3, 32, activation).build([2], 0).double()
    rng = np.random.default_rng(0)
    x = torch.tensor(rng.normal(size=(50, 2)), requires_grad=True)
    y = torch.tensor(rng.choice([-1.0, 1], 50))
    f = network(x).flatten()
    (first, *_, readout) = (m for m in network.modules() if isinstance(m, torch.nn.Linear))
    (slopes,) = torch.autograd.grad(f.sum(), x, retain_graph=True)
    (((y - f) ** 2).mean() / 2).backward()
    with torch.no_grad():
        assert -first.weight.T @ first.weight.grad == pytest.approx((slopes.T * (y - f)) @ x / 50)
        assert -(readout.weight * readout.weight.grad).sum() == pytest.approx(((y - f) * f).mean())


def test_drag_slows_small_batches_and_leaves_a_full_batch_alone():
    def reliance(drag, batch_size, epochs):
        model = sc.MLP(4, 64, "tanh", sc.Training(batch_size=batch_size, epochs=epochs))
        return Flow(sc.Vectors(sc.Feature(0.85, 6.4)), model, Constants(growth=1, drag=drag)).reliance()

    assert reliance(30, 32, 3) > reliance(0, 32, 3) + 0.05
    assert reliance(30, 3200, 300) == reliance(0, 3200, 300)


def test_an_unfinished_flow_is_refused(monkeypatch):
    monkeypatch.setattr(flow, "MOST_STEPS", 2)
    with pytest.raises(ValueError, match="did not finish"):
        Flow(sc.Vectors(), sc.MLP(2, 64, "relu")).reliance()
