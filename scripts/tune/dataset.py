"""Noisy sequences with their clean originals, true noise models, and the motion that the search finds in them."""
# PyTorch is not needed for the linters, and is then untyped.
# mypy: allow-subclassing-any, allow-untyped-decorators

from dataclasses import dataclass, fields
from random import Random

import torch
import torch.nn.functional as F
from noises import add_noise, split
from scenes import FRAMES, HEIGHT, WIDTH, Shot, blur, grain, make_scene, spread
from torch import Tensor
from twin_motion import coarse_flow
from twin_noise import block_features, true_model


@dataclass
class Sequences:
    """Each field is (sequences, frames, ...)."""

    luma: Tensor  # noisy, clean, weight of its error
    chroma: Tensor  # noisy U and V, clean U and V
    flow: Tensor  # for each cell: as the search of balanced finds it, then that of fast
    model: Tensor  # of luma and of chroma
    share: Tensor  # of the blocks at each brightness
    luma_blocks: Tensor  # the noise estimator's features
    chroma_blocks: Tensor


def shoot(scene_seed: int, noise_seed: int, gain: float, shots: list[Shot]) -> list[Tensor]:
    """Returns luma, chroma, model and share."""
    torch.manual_seed(scene_seed)
    scene = make_scene(Random(scene_seed), shots)
    torch.manual_seed(scene_seed + noise_seed + int(gain * 1000))
    clean = [p.round() for p in split(scene)]
    noisy = [p.round().clamp(0, 255) for p in add_noise(Random(noise_seed), scene, gain)]
    truths = [true_model(noisy[0], n - c) for n, c in zip(noisy, clean)]
    models, shares = (torch.stack(part).expand(FRAMES, -1, -1) for part in zip(*truths))
    return [torch.cat([noisy[0], clean[0], scene[:, 3:]], 1), torch.cat([noisy[1], clean[1]], 1), models, shares]


def burn_in(rng: Random, luma: Tensor, chroma: Tensor) -> None:
    """Bars, a blown-out area and lettering, none of which has noise."""
    rows, black = 2 * rng.randint(0, 24), rng.choice((0, 16, 16))
    for bar in (slice(0, rows), slice(HEIGHT - rows, HEIGHT)):
        luma[:, :2, bar], chroma[:, :, bar.start // 2:bar.stop // 2] = black, 128
    columns = 2 * rng.choice((0, rng.randint(10, 60)))
    luma[:, :2, :, :columns], chroma[..., :columns // 2] = rng.choice((black, 235, 255)), 128
    size, top, height = rng.randint(1, 3), 2 * rng.randrange(HEIGHT // 2 - 20), 2 * rng.randint(0, 20)
    letters = F.interpolate((torch.rand(1, 1, HEIGHT, WIDTH) < 0.35).float(), scale_factor=size)
    luma[:, :2, top:top + height] = 16 + 219 * letters[..., :height, :WIDTH]
    chroma[:, :, top // 2:(top + height) // 2] = 128


def clip_blobs(rng: Random, luma: Tensor, chroma: Tensor) -> None:
    """Lamps or crushed shadows, in which next to nothing is left of the noise."""
    level, side = rng.choice(((235, -1), (235, -1), (255, -1), (16, 1)))
    mask = blur((grain((1, 1, HEIGHT, WIDTH), 10) > rng.uniform(0.8, 2)).float(), 1.5)
    rest = (grain(luma[:, :1].shape, rng.uniform(0.3, 1)) - rng.uniform(0, 2)).relu() * spread(rng, 0.5, 6)
    luma[:, :2] = torch.lerp(luma[:, :2], torch.cat([level + side * rest, level + 0 * rest], 1), mask).round()
    chroma.copy_(torch.lerp(chroma, 128 + side * F.avg_pool2d(rest, 2), F.avg_pool2d(mask, 2)).round())


def make_sequence(seed: int, shots: list[Shot]) -> Sequences:
    rng = Random(seed)
    scene_seed, noise_seed = rng.getrandbits(40), rng.getrandbits(40)
    parts = shoot(scene_seed, noise_seed, 1, shots)
    event, when = rng.random(), rng.randrange(4, FRAMES - 4)
    if event < 0.25:  # a cut, or a change of the camera's gain
        cut = event < 0.17
        later = shoot(scene_seed + cut, noise_seed, 1 if cut else spread(rng, 0.35, 2.2), shots)
        parts = [torch.cat([a[:when], b[when:]]) for a, b in zip(parts, later)]
    elif event < 0.29:  # repeated frames
        repeats = rng.choice((2, 2, 3))
        parts = [part[torch.arange(FRAMES) // repeats] for part in parts]
    luma, chroma, model, share = parts
    if rng.random() < 0.12:
        burn_in(rng, luma, chroma)
    if rng.random() < 0.2:
        clip_blobs(rng, luma, chroma)
    noisy = luma[:, :1]
    left = (torch.arange(FRAMES).view(-1, 1, 1, 1) + 1.0).rsqrt().clamp(min=rng.uniform(0.25, 0.55))
    history = torch.lerp(luma[:, 1:2], noisy, left).roll(1, 0)  # stands in for the filter's own
    flows = [coarse_flow(noisy, noisy.roll(1, 0), history, model[:, 0], n) for n in (rng.choice((0, 1, 1, 1)), 2)]
    flow = torch.cat(flows, -1)
    flow[0] = 0
    known = flows[rng.random() < 0.2] * (torch.arange(FRAMES) > 0).view(-1, 1, 1, 1)
    blocks = [block_features(noisy, plane, known).transpose(0, 1).half() for plane in (noisy, chroma[:, :2])]
    return Sequences(luma.byte(), chroma.byte(), flow.half(), model, share, *blocks)


@torch.no_grad()
def make_sequences(seeds: range, shots: list[Shot]) -> Sequences:
    made = [make_sequence(seed, shots) for seed in seeds]
    return Sequences(*(torch.stack([getattr(one, field.name) for one in made]) for field in fields(Sequences)))
