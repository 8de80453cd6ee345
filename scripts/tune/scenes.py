"""Clean sequences for fitting: real footage, and generated scenes with what footage seldom shows.

A scene is (frames, 4, height, width): Y, U and V at full size, and how much each pixel's error matters.
"""

import math
import os
from random import Random

import torch
import torch.nn.functional as F
from layers import grid
from torch import Tensor

FRAMES = int(os.environ.get("FIT_FRAMES", 48))  # the noise estimator alone needs only 9
HEIGHT, WIDTH = 192, 256
Shot = tuple[Tensor, Tensor]


def spread(rng: Random, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def blur(picture: Tensor, sigma: float) -> Tensor:
    radius = math.ceil(3 * sigma)
    taps = torch.exp(-0.5 * (torch.arange(-radius, radius + 1) / sigma) ** 2)
    for axis, margin in ((-1, (radius, radius, 0, 0)), (-2, (0, 0, radius, radius))):
        picture = (F.pad(picture, margin, mode="reflect").unfold(axis, len(taps), 1) * taps / taps.sum()).sum(-1)
    return picture


def grain(shape: tuple[int, ...], sigma: float) -> Tensor:
    """Blurred white noise of unit variance."""
    noise = blur(torch.randn(shape), sigma)
    return noise / noise.std()


def footage(rng: Random, shots: list[Shot]) -> Tensor:
    """A shot played forwards and backwards, at its own speed or twice that, turned and cropped."""
    luma, chroma = rng.choice(shots)
    steps = (torch.arange(FRAMES) * rng.choice((1, 1, 1, 1, 2)) + rng.randrange(46)) % (2 * len(luma) - 2)
    order = torch.minimum(steps, 2 * len(luma) - 2 - steps)
    zoom = rng.choice((1, 1, 1, 1, 1, 1, 1, 1.5, 2.0))
    h, w = (2 * math.ceil(n / zoom / 2) for n in (HEIGHT, WIDTH))
    if rng.random() < 0.3:
        luma, chroma = luma.transpose(2, 3), chroma.transpose(2, 3)
    y, x = (round(rng.betavariate(2, 2) * (size - n) / 2) for size, n in zip(luma.shape[2:], (h, w)))
    luma = luma[:, :, 2 * y:2 * y + h, 2 * x:2 * x + w][order].float()
    chroma = F.interpolate(chroma[:, :, y:y + h // 2, x:x + w // 2][order].float() - 128, scale_factor=2)
    chroma = chroma.flip(1) if rng.random() < 0.5 else chroma
    picture = torch.cat([luma, 128 + chroma * rng.uniform(0.6, 1.4) * rng.choice((-1, 1))], 1)
    picture = F.interpolate(picture, (HEIGHT, WIDTH), mode="bicubic") if zoom > 1 else picture
    if rng.random() < 0.2:  # a camera that sharpens
        picture[:, :1] += (picture[:, :1] - blur(picture[:, :1], 0.8)) * rng.uniform(0.3, 1.5)
    return picture.flip(3) if rng.random() < 0.5 else picture


def pattern(rng: Random) -> Tensor:
    """One generated picture: flat, sloped, textured at any grain, striped or tiled."""
    picture = torch.tensor([rng.uniform(20, 200), 128, 128]).view(1, 3, 1, 1).repeat(1, 1, HEIGHT, WIDTH)
    x, y = grid(HEIGHT, WIDTH).unbind(-1)
    if rng.random() < 0.4:
        picture += torch.randn(1, 3, 1, 1) * (x - WIDTH / 2) * 0.1 + torch.randn(1, 3, 1, 1) * (y - HEIGHT / 2) * 0.1
    colour = torch.tensor([1, *[rng.choice((0, 0.3))] * 2]).view(1, 3, 1, 1)
    for _ in range(rng.choice((0, 0, 1, 1, 2))):
        picture += grain(picture.shape, spread(rng, 0.2, 4)) * colour * spread(rng, 4, 35)
    if rng.random() < 0.25:
        wave = torch.sin(x * spread(rng, 0.1, 3) + y * rng.uniform(-1, 1)) * torch.cos(y * rng.choice((0, 0.4, 1.6)))
        picture += (wave.sign() if rng.random() < 0.5 else wave) * colour * spread(rng, 5, 40)
    for _ in range(rng.choice((0, 0, 8, 30))):
        top, left = rng.randrange(HEIGHT), rng.randrange(WIDTH)
        picture[..., top:top + rng.randint(2, 70), left:left + rng.randint(2, 70)] += torch.randn(1, 3, 1, 1) * 20
    return picture


def drift(rng: Random, picture: Tensor, speed: float) -> Tensor:
    """A picture that slides, by whole pixels or not, and may shake, bend or pause; mirrored beyond its edges."""
    velocity = torch.tensor([rng.gauss(0, speed), rng.gauss(0, speed / 2)])
    t = torch.arange(FRAMES).view(-1, 1, 1, 1)
    t = (t - rng.choice((0, 0, rng.randrange(30)))).clamp(min=0)
    path = t * (velocity.round() if speed > 1 and rng.random() < 0.3 else velocity)
    path = path + torch.randn(FRAMES, 1, 1, 2).cumsum(0) * rng.choice((0, 0, 0.2)) * speed
    if rng.random() < 0.5:
        bend = F.interpolate(torch.randn(1, 2, 4, 5), (HEIGHT, WIDTH), mode="bicubic").movedim(1, -1)
        path = path + bend * torch.sin(t / 8) * 6 * min(speed, 1)
    place = (grid(HEIGHT, WIDTH) + path + 0.5) / torch.tensor([WIDTH, HEIGHT]) * 2 - 1
    return F.grid_sample(picture.expand(FRAMES, -1, -1, -1), place, "bicubic", "reflection", False)


def add_sprites(rng: Random, scene: Tensor, shots: list[Shot]) -> Tensor:
    """Blobs of another picture that cross the scene."""
    for _ in range(rng.randint(1, 2)):
        mask = grain((1, 1, HEIGHT, WIDTH), rng.uniform(5, 14)) > rng.uniform(0.9, 1.7)
        picture = footage(rng, shots)[:1] if rng.random() < 0.7 else pattern(rng)
        layer = drift(rng, torch.cat([picture, blur(mask.float(), 0.6)], 1), spread(rng, 0.2, 7))
        scene = torch.lerp(scene, layer[:, :3], layer[:, 3:].clamp(0, 1))
    return scene


def lights(rng: Random) -> Tensor:
    """Luma to add: still stars, small moving lights, dim squares, and streaks that last one frame."""
    light = torch.zeros(FRAMES, 1, HEIGHT, WIDTH)
    x, y = grid(HEIGHT, WIDTH).unbind(-1)
    t = torch.arange(FRAMES).view(-1, 1, 1, 1)
    for _ in range(rng.choice((0, 40))):
        top, left, size = rng.randrange(HEIGHT), rng.randrange(WIDTH), rng.randint(1, 3)
        light[..., top:top + size, left:left + size] += spread(rng, 5, 30)
    for size in (2, 3, 3, 3, 4, 6, 16, 16):
        across = (x - rng.randrange(WIDTH) - t * rng.randint(-7, 7)) % WIDTH < size
        down = (y - rng.randrange(HEIGHT) - t * rng.choice((0, rng.randint(-5, 5)))) % HEIGHT < size
        light += (across & down) * spread(rng, 15, 50) * rng.choice((1, 1, 1, -1))
    angle = torch.rand(t.shape) * math.pi
    angle = torch.where(torch.rand(t.shape) < 0.5, (angle / math.pi * 2).round() * math.pi / 2, angle)
    u, v = x - torch.randint(WIDTH, t.shape) - 0.5, y - torch.randint(HEIGHT, t.shape) - 0.5
    streak = ((u * angle.cos() + v * angle.sin()).abs() < 40) & ((v * angle.cos() - u * angle.sin()).abs() < 1)
    return light + streak * (10 + 15 * torch.rand(t.shape))


def relight(rng: Random, scene: Tensor) -> Tensor:
    """A dark scene, a slow fade, a flicker or a step of exposure, now and then."""
    black, t = torch.tensor([16.0, 128, 128]).view(1, 3, 1, 1), torch.arange(FRAMES).view(-1, 1, 1, 1)
    gain = torch.ones(t.shape) * (rng.uniform(0.25, 0.8) if rng.random() < 0.25 else rng.uniform(0.85, 1.05))
    kind = rng.random()
    if kind < 0.04:
        gain *= 1 + torch.randn(t.shape) * spread(rng, 0.003, 0.04)
    elif kind < 0.08:
        gain *= 1 + (t > rng.randrange(FRAMES)) * rng.uniform(-0.4, 0.3)
    elif kind < 0.16:
        gain *= 1 + t * spread(rng, 0.0005, 0.008) * rng.choice((-1, 1))
    return (scene - black) * gain + black


def make_scene(rng: Random, shots: list[Shot]) -> Tensor:
    kind = rng.random()
    light = torch.zeros(FRAMES, 1, HEIGHT, WIDTH)
    if kind < 0.7:
        scene = footage(rng, shots)
    else:
        picture = footage(rng, shots)[:1] if kind < 0.85 else pattern(rng)
        if rng.random() < 0.15:  # texture that only time can tell from noise
            picture[:, :1] += grain((1, 1, HEIGHT, WIDTH), spread(rng, 0.2, 1)) * spread(rng, 4, 25)
        scene = drift(rng, picture, spread(rng, 0.04, 6)) if rng.random() < 0.35 else picture.repeat(FRAMES, 1, 1, 1)
        if rng.random() < (0.6 if kind < 0.85 else 0.15):
            scene = add_sprites(rng, scene, shots)
        if rng.random() < (0.15 if kind < 0.85 else 0.6):
            light = lights(rng)
        if kind > 0.85 and rng.random() < 0.25:
            scene[:, 0] += (torch.arange(FRAMES) * rng.uniform(-0.2, 0.2)).view(-1, 1, 1)
    scene = relight(rng, scene)
    scene[:, :1] += light
    return torch.cat([scene.clamp(0, 255), 1 + 4 * (light != 0)], 1)
