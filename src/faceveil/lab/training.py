"""Trains a profile's two networks on Ito's three losses, and exports them as ONNX."""

import warnings
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from faceveil.errors import DeviceUnavailable
from faceveil.lab import channels
from faceveil.lab.covers import Covers
from faceveil.lab.networks import BLOCK, Extractor, Hider
from faceveil.lab.perceptual import PerceptualLoss
from faceveil.lab.recipes import RECIPES, Recipe

CROP = 32
BATCH = 64


@dataclass(frozen=True)
class Losses:
    """Means over the last hundred steps."""

    reconstruction: float
    feature: float
    perceptual: float


def train(
    profile: str,
    out: Path,
    *,
    steps: int,
    perceptual: str,
    covers: Path | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> Losses:
    """Write `<profile>-hider.onnx` and `<profile>-extractor.onnx` into `out`."""
    if device == "cuda" and not torch.cuda.is_available():
        raise DeviceUnavailable("PyTorch finds no CUDA device; use --device cpu")
    out.mkdir(parents=True, exist_ok=True)
    recipe = RECIPES[profile]
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    source = Covers(random, covers)
    perceptual_loss = PerceptualLoss(perceptual, torch.device(device))
    hider = Hider(recipe.carriers, recipe.offsets).to(device)
    extractor = Extractor(recipe.carriers).to(device)

    # Adam moves each weight at the same pace, and the carriers' weights are tiny.
    rates = [2e-3, 2e-3 * float(recipe.carriers.square().mean().sqrt())]
    optimiser = torch.optim.Adam([{"params": net.parameters()} for net in (hider, extractor)])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, total_steps=steps)
    weights = torch.tensor([1, recipe.alpha, recipe.beta], device=device)
    recent: deque[list[float]] = deque(maxlen=100)
    for _ in trange(steps, desc=f"training {profile}", disable=None):
        side, arriving = recipe.sizes[random.integers(len(recipe.sizes))]
        cover = torch.from_numpy(source.batch(BATCH, side, recipe.cover_shares)).to(
            device, torch.float32
        )
        view = channels.resize(cover, CROP)
        wanted = _random_steps(recipe).to(device)
        change = hider.change(view, wanted)
        stego = channels.to_8_bits(cover + channels.resize(hider.ready_to_round(change), side))
        received = channels.resize(stego, arriving)
        if recipe.jpeg_quality:
            received = channels.jpeg(received, int(random.integers(*recipe.jpeg_quality)))
        moved = extractor(channels.resize(received, CROP)) - extractor(view)
        # Distortion is judged before rounding, or changes too small to show would drift freely.
        unrounded = (cover + channels.resize(change, side)).clamp(0, 255)
        losses = torch.stack(
            [
                functional.mse_loss(unrounded, cover),
                functional.mse_loss(moved, wanted),
                perceptual_loss(view, channels.resize(unrounded, CROP)),
            ]
        )
        optimiser.zero_grad()
        torch.autograd.backward(losses @ weights)
        optimiser.step()
        schedule.step()
        recent.append(losses.tolist())

    picture = torch.zeros(1, 256, 256, 3, dtype=torch.uint8)
    readings = extractor.cpu()(picture).detach()
    _export(extractor, {"pictures": picture}, out / f"{profile}-extractor.onnx")
    _export(hider.cpu(), {"covers": picture, "steps": readings}, out / f"{profile}-hider.onnx")
    return Losses(*np.mean(recent, axis=0).tolist())


def _random_steps(recipe: Recipe) -> Tensor:
    """Keyed mixing makes the steps normal, with a spread that grows with the payload."""
    spread = torch.empty(BATCH, 1, 1, 1).uniform_(*recipe.step_spread)
    return spread * torch.randn(BATCH, CROP // BLOCK, CROP // BLOCK, len(recipe.carriers))


def _export(network: nn.Module, inputs: dict[str, Tensor], path: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network.eval(), tuple(inputs.values()), input_names=list(inputs), verbose=False
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes stack traces, with this machine's paths, on every part of the graph.
    graph = model.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    onnx.save(model, path)
