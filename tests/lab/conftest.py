import pytest
import torch
from safetensors.torch import save_file
from torch import nn


@pytest.fixture(scope="session")
def vgg(tmp_path_factory):
    """VGG-19's first layers in their published layout, narrow and with random weights."""
    torch.manual_seed(0)
    layers, width = [], 3
    for kind in "ccpccpcc":
        layers += (
            [nn.MaxPool2d(2)] if kind == "p" else [nn.Conv2d(width, 8, 3, padding=1), nn.ReLU()]
        )
        width = 8
    network, path = nn.Sequential(*layers), tmp_path_factory.mktemp("vgg") / "model.safetensors"
    save_file(network.state_dict(prefix="features."), path)
    return network, str(path)
