"""The published bodies, fitted to pictures on the 0-255 scale, at either size.

The compact size folds each block of pixels into channels and adds a linear path, which starts by
writing the secret where photos have least of their own. Without it, minutes of training would not
find a signal of one level in 255.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from faceveil.lab.ito import layers
from faceveil.lab.ito.sizes import Size


@dataclass(frozen=True)
class Shortcut:
    """How the compact size's linear path starts."""

    fold: int
    secret: Tensor  # rows that pick what is carried from a block of the secret
    amplitude: float  # in levels, for a carried value of 1
    alike: bool = False  # every block carries the same

    @property
    def channels(self) -> int:
        return 3 * self.fold**2

    @property
    def quiet(self) -> Tensor:
        return cosine_basis(self.fold).flip(0)[: len(self.secret)]


def cosine_basis(fold: int) -> Tensor:
    """Orthonormal patterns of a block, from those where photos vary most to those of least."""
    index = torch.arange(fold)
    waves = functional.normalize(torch.cos(index[:, None] * (index + 0.5) * torch.pi / fold))
    colours = functional.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]))
    patterns = torch.einsum("kc,vy,ux->kvucyx", colours, waves, waves).reshape(3 * fold**2, -1)
    frequency = 0.15 + torch.hypot(index[:, None].float(), index.float())
    quietness = torch.tensor([1.0, 9, 10])[:, None, None] * frequency
    return patterns[quietness.flatten().argsort(stable=True)]


def picture_shortcut(carried: int, amplitude: float) -> Shortcut:
    return Shortcut(4, cosine_basis(4)[:carried], amplitude)


def feature_shortcut(dim: int, amplitude: float) -> Shortcut:
    fold = next(fold for fold in (8, 16, 32, 64) if 2 * fold**2 >= dim)
    return Shortcut(fold, torch.eye(3 * fold**2)[:dim], amplitude, alike=True)


def tiled_features(features: Tensor, size: Size, path: Shortcut) -> Tensor:
    """The vector, repeated until it fills a picture or, at the compact size, each block of one."""
    side = path.fold if size.folded else size.tile
    values = features * math.sqrt(features.shape[1])
    filled = values.repeat(1, -(-3 * side**2 // values.shape[1]))[:, : 3 * side**2]
    return filled.reshape(-1, 3, side, side).repeat(1, 1, size.tile // side, size.tile // side)


def _linear(weights: Tensor) -> nn.Conv2d:
    layer = nn.Conv2d(weights.shape[1], len(weights), 1, bias=False)
    layer.weight.data = weights[..., None, None].contiguous().clone()
    return layer


class Hiding(nn.Module):
    """`body` makes a network from six channels to three, given how many channels three are."""

    def __init__(self, size: Size, path: Shortcut, body: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.fold = path.fold if size.folded else 1
        self.body = body(3 * self.fold**2)
        self.linear = _linear(path.quiet.T @ path.secret) if size.folded else None
        self.amplitude = path.amplitude
        self.own = nn.Buffer(path.quiet.T @ path.quiet) if size.folded and path.alike else None
        self.reach = path.amplitude / 4 if size.folded else 32.0  # levels for an output of 1

    def forward(self, secrets: Tensor, covers: Tensor) -> Tensor:
        """The unrounded stego pictures. Secrets are on the scale of -1 to 1."""
        repeats = (1, 1, covers.shape[2] // secrets.shape[2], covers.shape[3] // secrets.shape[3])
        secret, cover = (
            functional.pixel_unshuffle(x, self.fold) for x in (secrets, covers / 127.5 - 1)
        )
        # What the cover's mean block would add to the reading is taken out of every block.
        own = 0 if self.own is None else 127.5 * (cover.mean((2, 3)) @ self.own)[..., None, None]
        if self.linear:
            cover = cover * cover.square().square()  # flat but near black and white, which clip
        change = self.reach * self.body(torch.cat([secret.repeat(repeats), cover], dim=1)).float()
        if self.linear:
            change = change + (self.amplitude * self.linear(secret)).repeat(repeats) - own
        return covers + functional.pixel_shuffle(change, self.fold)


class Reading(nn.Module):
    """The first step of every reader: the stego picture as channels, with its tiles averaged."""

    def __init__(self, size: Size, path: Shortcut) -> None:
        super().__init__()
        self.tile, self.path = size.tile, path
        self.linear = _linear(path.quiet) if size.folded else None
        self.channels = len(path.secret) if size.folded else 3

    def forward(self, stegos: Tensor) -> Tensor:
        if not self.linear:
            return stegos / 127.5 - 1
        tiles = stegos.reshape(
            len(stegos), 3, -1, self.tile, stegos.shape[3] // self.tile, self.tile
        )
        blocks = torch.unflatten(
            functional.pixel_unshuffle(tiles.mean((2, 4)), self.path.fold), 1, (3, -1)
        )
        with torch.autocast(stegos.device.type, enabled=False):
            detail = (blocks - blocks.mean(2, keepdim=True)).flatten(1, 2)
            return torch.as_tensor(self.linear(detail) / self.path.amplitude)


class Extracting(nn.Module):
    """Ito's extracting network, and MIAIS's classifiers: a stego picture in, unit vectors out."""

    def __init__(self, size: Size, path: Shortcut, dim: int) -> None:
        super().__init__()
        self.reading = Reading(size, path)
        width = size.extractor[0] // 2 if size.folded else size.extractor[0]
        side = size.tile // (path.fold if size.folded else 2)
        compact_stem = nn.Sequential(nn.Conv2d(self.reading.channels, width, 1), nn.PReLU())
        self.stem = compact_stem if size.folded else layers.ir_stem(width)
        widths = size.extractor[: max(side.bit_length() - 1, 0)] or size.extractor[:1]
        self.stages = layers.ir_stages(width, max(side, 2), dim, widths, size.blocks, size.dropout)
        self.linear = nn.Linear(self.reading.channels, dim) if size.folded and path.alike else None

    def forward(self, stegos: Tensor) -> Tensor:
        read = self.reading(stegos)
        features = self.stages(self.stem(read))
        if self.linear:  # every block holds the whole vector
            features = features / 20 + self.linear(read.mean((2, 3)))
        return functional.normalize(features.float())


class Revealing(nn.Module):
    """A stego picture in, the secret picture out. `body` maps some channels to some others."""

    def __init__(self, size: Size, path: Shortcut, body: Callable[[int, int], nn.Module]) -> None:
        super().__init__()
        self.reading = Reading(size, path)
        self.fold = path.fold if size.folded else 1
        self.body = body(self.reading.channels, 3 * self.fold**2)
        self.linear = _linear(path.secret.T) if size.folded else None

    def forward(self, stegos: Tensor) -> Tensor:
        read = self.reading(stegos)
        blocks = self.body(read) / 8 + self.linear(read) if self.linear else self.body(read)
        return functional.pixel_shuffle(blocks.float(), self.fold)
