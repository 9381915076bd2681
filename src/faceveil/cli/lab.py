"""The lab's commands."""

from pathlib import Path

import click

from faceveil.cli import frame
from faceveil.cli.frame import PATH, Output


@frame.command("train")
@click.option("--profile", type=click.Choice(["fine", "robust"]), default="fine", show_default=True)
@click.option("--out", type=PATH, required=True, help="The folder for the two ONNX files.")
@click.option("--steps", type=click.IntRange(10), default=4000, show_default=True)
@click.option(
    "--perceptual",
    default="timm/vgg19.tv_in1k",
    show_default=True,
    help="A VGG or ResNet: a hub repository or a safetensors file.",
)
@click.option("--covers", type=PATH, help="A folder of photos, instead of the built-in ones.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@frame.device_option
@frame.json_option
def train(
    profile: str, out: Path, steps: int, perceptual: str, covers: Path | None, seed: int
) -> Output:
    """Train a profile's hiding and extracting networks."""
    with frame.needs_extra("lab"):
        from faceveil.lab import training

    device = frame.settings().get("device", "cpu")
    losses = training.train(
        profile, out, steps=steps, perceptual=perceptual, covers=covers, seed=seed, device=device
    )
    figures = ", ".join(f"{name} {value:.4f}" for name, value in vars(losses).items())
    return Output(losses, f"wrote the {profile} networks to {out}; final losses: {figures}")


COMMANDS = (train,)
