import pytest
import torch

from shadowgan.networks.discriminator import Discriminator
from shadowgan.training.presets import PRESETS
from unshade.training.recipe import fake_and_real_loss


def surfaces(count):
    """Grainy squares under a shadow, and then as many with none."""
    images = 0.6 + 0.05 * torch.randn(2 * count, 3, 32, 32) + 0.05 * torch.randn(2 * count, 1, 1, 1)
    for image in images[:count]:
        image.narrow(2, int(torch.randint(20, ())), 12).mul_(0.6)
    return images


def test_the_discriminators_layers_run_in_the_papers_order():
    discriminator, order = Discriminator(8, attention=True), []
    layers = *discriminator.convs, *discriminator.attention.values(), discriminator.verdict[-1]
    for layer in layers:
        layer.register_forward_hook(lambda layer, *_: order.append(type(layer).__name__[0]))
    discriminator(surfaces(1))
    assert "".join(order) == "CMCCML"


@pytest.mark.parametrize("attention", [True, False])
def test_the_discriminator_sees_from_the_start_and_learns_at_the_papers_rate(attention):
    torch.manual_seed(0)
    discriminator = Discriminator(32, attention)
    assert discriminator(surfaces(16))[0].std() > 0.05
    optimizer = torch.optim.Adam(discriminator.parameters(), PRESETS["paper"].discriminator_rate)
    for _ in range(100):
        optimizer.zero_grad()
        fake_and_real_loss(discriminator(surfaces(1))[0]).backward()
        optimizer.step()
    fake, real = discriminator(surfaces(50))[0].chunk(2)
    assert (fake < 0).float().mean() > 0.9 and (real > 0).float().mean() > 0.9
