"""The two sizes of every network and recipe. The paper's figures of the widths are lost, so the
hiding network's are ours; the extractor's are those of the ArcFace code that it cites."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    name: str
    tile: int  # the side of the secret and of training covers; a larger cover repeats the secret
    folded: bool  # work on blocks of pixels as channels, with a linear path beside each network
    hider: tuple[int, ...]  # the U-Net's widths
    extractor: tuple[int, ...]  # the stages' widths
    blocks: int  # in a stage
    dropout: float
    inception: tuple[int, int, int]  # Deep Steganography: filters of 3, 4 and 5 pixels
    layers: tuple[int, int, int]  # Deep Steganography: preparing, hiding, revealing
    generator: tuple[int, ...]  # MIAIS
    restorer: tuple[int, ...]  # MIAIS
    batch: int  # secrets; there are as many covers


SIZES = {
    "full": Size(
        "full",
        tile=256,
        folded=False,
        hider=(64, 128, 256, 512, 512),
        extractor=(64, 128, 256, 512),
        blocks=2,
        dropout=0.5,
        inception=(50, 10, 5),
        layers=(2, 5, 5),
        generator=(64, 128, 256, 512, 512, 512, 512),
        restorer=(64, 128, 256, 128, 64),
        batch=8,
    ),
    "compact": Size(
        "compact",
        tile=64,
        folded=True,
        hider=(12, 24),
        extractor=(48, 96),
        blocks=1,
        dropout=0.2,
        inception=(12, 4, 2),
        layers=(1, 2, 2),
        generator=(16, 32, 32),
        restorer=(16, 16),
        batch=32,
    ),
}
