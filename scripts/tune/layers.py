"""What the parts of the differentiable model share: cells, blocks, the small network and the optimiser.

Pictures are (batch, channel, height, width) tensors in 8-bit levels. A cell is 4x4 pixels; whatever
is kept per cell or per block has its channels last.
"""
# PyTorch is not needed for the linters, and is then untyped.
# mypy: allow-subclassing-any, allow-untyped-decorators

import functools
import math
from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


@functools.cache
def constant(values: tuple[float, ...]) -> Tensor:
    """A vector that is made once, as a CUDA graph requires."""
    return torch.tensor(values)


@functools.cache
def dct_matrix() -> Tensor:
    """Rows are the 64 orthonormal basis pictures of the 8x8 DCT; the vertical frequency changes fastest."""
    u = torch.arange(8.0)
    basis = torch.cos(math.pi * (2 * u[None] + 1) * u[:, None] / 16) / 2
    basis[0] /= math.sqrt(2)
    return torch.kron(basis, basis).view(8, 8, 64).transpose(0, 1).reshape(64, 64)


@functools.cache
def cell_blur_matrix() -> Tensor:
    """The 1-2-1 blur in both axes, with the cell's own edge repeated."""
    line = torch.tensor([[3.0, 1, 0, 0], [1, 2, 1, 0], [0, 1, 2, 1], [0, 0, 1, 3]]) / 4
    return torch.kron(line, line)


def to_tiles(picture: Tensor, size: int) -> Tensor:
    """(batch, channel, height, width) to (batch, channel, rows, columns, size * size)."""
    b, c, h, w = picture.shape
    return picture.reshape(b, c, h // size, size, w // size, size).transpose(3, 4).flatten(4)


def from_tiles(tiles: Tensor, size: int) -> Tensor:
    b, c, h, w, _ = tiles.shape
    return tiles.reshape(b, c, h, w, size, size).transpose(3, 4).reshape(b, c, h * size, w * size)


def pad(picture: Tensor, margin: int) -> Tensor:
    return F.pad(picture, (margin,) * 4, mode="replicate")


@functools.cache
def neighbour_index(height: int, width: int, offsets: tuple[tuple[int, int], ...]) -> Tensor:
    dx, dy = torch.tensor(offsets).T
    y = (torch.arange(height)[:, None, None] + dy).clamp(0, height - 1)
    x = (torch.arange(width)[None, :, None] + dx).clamp(0, width - 1)
    return (y * width + x).flatten()


def neighbours(cells: Tensor, offsets: tuple[tuple[int, int], ...]) -> Tensor:
    """(batch, rows, columns, channel) to (batch, rows, columns, offset, channel), with clamped borders."""
    b, h, w, c = cells.shape
    return cells.reshape(b, h * w, c).index_select(1, neighbour_index(h, w, offsets)).view(b, h, w, -1, c)


def square(radius: int, step: int = 1) -> tuple[tuple[int, int], ...]:
    return tuple((x * step, y * step) for y in range(-radius, radius + 1) for x in range(-radius, radius + 1))


def windows(picture: Tensor, corner: Tensor, size: int) -> Tensor:
    """The size x size pixels at each whole-pixel corner (batch, rows, columns, xy), with clamped borders."""
    b, c, h, w = picture.shape
    steps = torch.arange(size)
    x, y = (corner[..., :1] + steps).clamp(0, w - 1), (corner[..., 1:] + steps).clamp(0, h - 1)
    index = (y[..., None] * w + x[..., None, :]).view(b, 1, -1).expand(-1, c, -1)
    return picture.flatten(2).gather(2, index).view(b, c, *corner.shape[1:3], size, size)


@functools.cache
def grid(rows: int, columns: int) -> Tensor:
    return torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy"), -1)


def interpolate(window: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Filter windows (batch, channel, rows, columns, n, n) by their own taps (batch, rows, columns, taps)."""
    taps = across.shape[-1]
    lines = (window.unfold(-2, taps, 1) * down[:, None, :, :, None, None]).sum(-1)
    return (lines.unfold(-1, taps, 1) * across[:, None, :, :, None, None]).sum(-1).flatten(-2)


def log(value: Tensor, floor: float) -> Tensor:
    """How every energy is shown to a network."""
    return torch.log2(value + floor) * 0.25


def squash(value: Tensor) -> Tensor:
    """A sigmoid that needs no exponential: from -1 to 1."""
    return F.softsign(value)


def power(value: Tensor) -> Tensor:
    return torch.exp2(value.clamp(-14, 14))


class Network(nn.Module):
    """Dense layers with ReLU between them. Each matrix is (inputs + 1, outputs); its last row is the bias."""

    def __init__(self, *widths: int, start: Iterable[float] = ()) -> None:
        super().__init__()
        matrices = [torch.randn(a + 1, b) * math.sqrt(1.5 / a) for a, b in zip(widths, widths[1:])]
        matrices[-1] *= 0.05
        for column, value in enumerate(start):
            matrices[-1][-1, column] = value
        self.layers = nn.ParameterList(matrices)

    def forward(self, features: Tensor, extra_bias: Tensor | None = None) -> Tensor:
        x = features.flatten(0, -2)
        for depth, matrix in enumerate(self.layers):
            weights, bias = matrix.split([len(matrix) - 1, 1])
            if depth == 0 and extra_bias is not None:
                bias = bias + extra_bias
            x = torch.addmm(bias[0], x.relu() if depth else x, weights)
        return x.view(*features.shape[:-1], -1)


class Soap:
    """Adam in the eigenbasis of each matrix's gradient covariance (Vyas et al., "SOAP", 2024).

    step() can be captured in a CUDA graph; refresh() cannot, and is called every few steps.
    """

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self.parameters = list(parameters)
        self.rate, self.steps = torch.zeros(()), torch.zeros(())
        shapes = [p.shape if p.dim() == 2 else (p.numel(), 1) for p in self.parameters]
        self.mean, self.square = ([torch.zeros(shape) for shape in shapes] for _ in range(2))
        self.covariance = [[torch.eye(n) * 1e-12 for n in shape] for shape in shapes]
        self.basis = [[torch.eye(n) for n in shape] for shape in shapes]

    @torch.no_grad()
    def step(self, gradients: Iterable[Tensor]) -> None:
        self.steps += 1
        rate = self.rate * (1 - 0.98**self.steps).sqrt() / (1 - 0.93**self.steps)
        for i, (parameter, gradient) in enumerate(zip(self.parameters, gradients)):
            g, (left, right) = gradient.reshape(self.mean[i].shape), self.basis[i]
            self.covariance[i][0].addmm_(g, g.T, beta=0.98, alpha=0.02)
            self.covariance[i][1].addmm_(g.T, g, beta=0.98, alpha=0.02)
            self.mean[i].lerp_(g, 0.07)
            self.square[i].lerp_((left.T @ g @ right).square(), 0.02)
            direction = (left.T @ self.mean[i] @ right / (self.square[i].sqrt() + 1e-9)).clamp(-3, 3)
            parameter.sub_((left @ direction @ right.T * rate).view_as(parameter))

    @torch.no_grad()
    def refresh(self) -> None:
        for covariances, bases in zip(self.covariance, self.basis):
            for covariance, basis in zip(covariances, bases):
                basis.copy_(torch.linalg.eigh(covariance.cpu().double())[1])
