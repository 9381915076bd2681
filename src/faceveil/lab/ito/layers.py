"""The bodies of the published networks. Pictures are (batch, channels, height, width)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _conv(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _conv(inputs, outputs, 3, stride), nn.ReLU(), _conv(outputs, outputs)
        )
        self.skip = _conv(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.skip(x))


class UNet(nn.Module):
    """Each level of the decoder joins the encoder's level of its size, or the input itself."""

    def __init__(self, down: list[nn.Module], up: list[nn.Module]) -> None:
        super().__init__()
        self.down, self.up = nn.ModuleList(down), nn.ModuleList(up)

    def forward(self, x: Tensor) -> Tensor:
        levels = [x := layer(x) for layer in self.down]
        for layer, level in zip(self.up, reversed(levels[:-1]), strict=False):
            x = torch.cat([layer(x), level], dim=1)
        result: Tensor = self.up[-1](x)
        return result


def _decoder(widths: tuple[int, ...]) -> list[nn.Module]:
    inputs = [widths[-1], *(2 * width for width in widths[-2:0:-1])]
    return [
        nn.Sequential(nn.ConvTranspose2d(wide, narrow, 4, 2, 1), nn.BatchNorm2d(narrow), nn.ReLU())
        for wide, narrow in zip(inputs, widths[-2::-1], strict=True)
    ]


def residual_unet(inputs: int, outputs: int, widths: tuple[int, ...], side: int) -> UNet:
    """Ito's hiding network. `side` is that of its first and last filters."""
    down: list[nn.Module] = [nn.Sequential(_conv(inputs, widths[0], side), nn.ReLU())]
    down += [ResidualBlock(narrow, wide, 2) for narrow, wide in pairwise(widths)]
    return UNet(down, [*_decoder(widths), nn.Conv2d(2 * widths[0], outputs, side, padding="same")])


def pix2pix(inputs: int, outputs: int, widths: tuple[int, ...]) -> UNet:
    """MIAIS's generator."""
    down: list[nn.Module] = [
        nn.Sequential(nn.Conv2d(narrow, wide, 4, 2, 1), nn.BatchNorm2d(wide), nn.LeakyReLU(0.2))
        for narrow, wide in pairwise((inputs, *widths))
    ]
    return UNet(down, [*_decoder(widths), nn.ConvTranspose2d(2 * widths[0], outputs, 4, 2, 1)])


def restorer(inputs: int, outputs: int, widths: tuple[int, ...]) -> nn.Sequential:
    layers = (nn.Sequential(_conv(a, b), nn.ReLU()) for a, b in pairwise((inputs, *widths)))
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], outputs, 3, padding=1))


class Inception(nn.Module):
    """Deep Steganography's layer: filters of 3, 4 and 5 pixels, side by side."""

    def __init__(self, inputs: int, filters: tuple[int, int, int]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv2d(inputs, count, side, padding=side // 2)
            for side, count in enumerate(filters, 3)
        )
        for name, weight in self.named_parameters():
            if name.endswith("weight"):  # by default the signal would fade over a dozen layers
                nn.init.kaiming_normal_(weight)

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[-2:]  # the even filter gives one row and column too many
        return torch.cat([branch(x)[..., :height, :width] for branch in self.branches], 1).relu()


def inceptions(inputs: int, filters: tuple[int, int, int], layers: int) -> nn.Sequential:
    return nn.Sequential(
        *(Inception(sum(filters) if n else inputs, filters) for n in range(layers))
    )


class IRBlock(nn.Module):
    """ArcFace's improved residual block, with squeeze and excitation."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.BatchNorm2d(inputs),
            _conv(inputs, inputs),
            nn.PReLU(),
            _conv(inputs, outputs, 3, stride),
        )
        squeezed = max(outputs // 16, 1)
        self.excite = nn.Sequential(
            nn.Linear(outputs, squeezed), nn.PReLU(), nn.Linear(squeezed, outputs), nn.Sigmoid()
        )
        same = inputs == outputs and stride == 1
        self.skip = nn.Identity() if same else _conv(inputs, outputs, 1, stride)
        self.finish = nn.PReLU()

    def forward(self, x: Tensor) -> Tensor:
        body = self.body(x)
        result: Tensor = self.finish(
            body * self.excite(body.mean((2, 3)))[..., None, None] + self.skip(x)
        )
        return result


def ir_stem(width: int) -> nn.Sequential:
    return nn.Sequential(_conv(3, width), nn.PReLU(), nn.MaxPool2d(2))


def ir_stages(
    inputs: int, side: int, outputs: int, widths: tuple[int, ...], blocks: int, dropout: float
) -> nn.Sequential:
    """Each stage halves the map, which is `side` across at first; a dense layer reads the last."""
    stages = [
        IRBlock(wide if n else narrow, wide, 1 if n else 2)
        for narrow, wide in pairwise((inputs, *widths))
        for n in range(blocks)
    ]
    dense = nn.Linear(widths[-1] * (side >> len(widths)) ** 2, outputs)
    head = (nn.BatchNorm2d(widths[-1]), nn.Dropout(dropout), nn.Flatten(), dense)
    return nn.Sequential(*stages, *head, nn.BatchNorm1d(outputs))
