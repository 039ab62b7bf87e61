import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from depth_perception.networks.layers import SubPixelUpsampling, upsample
from depth_perception.networks.mono.edge_refiner import EdgeRefiner
from depth_perception.networks.quantisation import quantise
from depth_perception.training.int8_linear import use_int8_products


@pytest.mark.parametrize("factor", [2, 8])
def test_the_sub_pixel_convolution_is_bilinear_upsampling(factor):
    maps = torch.randn(2, 3, 5, 7)
    shuffled = functional.pixel_shuffle(SubPixelUpsampling(3, factor)(maps), factor)
    torch.testing.assert_close(shuffled, upsample(maps, factor))


@pytest.mark.parametrize(("gate", "side"), [(0, 1.0), (1, 0.0)])
def test_an_open_gate_moves_a_blurred_edge_to_one_side(gate, side):
    refiner = EdgeRefiner(4, 4)
    refiner.gates.bias.data = torch.full((12,), -10.0)
    refiner.gates.bias.data[4 * gate : 4 * gate + 4] = 10
    ramp = torch.tensor([0.0] * 7 + [0.3, 0.7] + [1.0] * 7).expand(1, 1, 4, 16)
    log_depth, _ = refiner(torch.zeros(1, 3, 8, 32), torch.zeros(1, 4, 2, 8), ramp, ramp)
    torch.testing.assert_close(log_depth[..., 15:17], torch.full((1, 1, 8, 2), side))


def test_8_bit_products_give_the_output_and_gradients_to_three_per_cent():
    torch.manual_seed(0)
    layer, slopes = nn.Linear(256, 320), torch.randn(2, 25, 320)
    # A transformer's tokens have a few huge channels.
    tokens = (torch.randn(2, 25, 256) * torch.tensor([30.0] + [1.0] * 255)).requires_grad_()

    def run():
        output = layer(tokens)
        return output, *torch.autograd.grad(output, (tokens, layer.weight, layer.bias), slopes)

    exact = run()
    use_int8_products(layer)
    errors = [(ours - true).norm() / true.norm() for ours, true in zip(run(), exact, strict=True)]
    assert 0 < max(errors) < 0.03
    assert torch.equal(layer.eval()(tokens), exact[0])


def test_no_sum_of_two_products_can_saturate_and_unusual_samples_are_not_clipped():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(33, 8))
    samples = [{"input": np.full((1, 33), peak, np.float32)} for peak in [1.0] * 9 + [1.4]]
    (layer,) = quantise(network, samples)
    pairs = layer.columns_int8[:32].int().unflatten(0, (-1, 2))
    largest = torch.maximum(pairs.relu().sum(1), (-pairs).relu().sum(1)).amax()
    assert 0.98 * 2**15 < 255 * largest < 2**15
    assert 255 * layer.input_scale >= 0.999 * 1.4 * layer.smoothing.max()
