"""Fit the denoiser's networks: fit.py FOOTAGE.npz WEIGHTS.pt [options]

The noise estimator is fitted first, against the true noise. The filters are then fitted through their own
recursion, on its estimates, to the mean PSNR. Needs PyTorch, and a GPU to finish in minutes.
"""
# PyTorch is not needed for the linters, and is then untyped.
# mypy: allow-subclassing-any, allow-untyped-decorators

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import footage
import torch
from dataset import Sequences, make_sequences
from export import load
from layers import Soap, constant, grid
from scenes import FRAMES, HEIGHT, WIDTH
from torch import Tensor, nn
from twin import Balanced, Fast, Filter, Memory, Weights
from twin_noise import Estimator, model_error

CHUNK = 4  # frames that a gradient passes through
CROP = 96


class Job:
    """One model's optimisation. On a GPU, a step is one CUDA graph on a stream of its own."""

    def __init__(self, name: str, model: nn.Module, losses: Callable[[], Tensor], rate: float) -> None:
        """losses() gives what to minimise, followed by figures to report."""
        self.name, self.losses, self.rate = name, losses, rate
        self.optimiser = Soap(model.parameters())
        self.total = losses().detach() * 0
        self.size = torch.ones(())
        self.step = self.compute
        if self.total.is_cuda:
            self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                for _ in range(3):
                    self.compute()
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.compute()
            self.step = self.replay

    def compute(self) -> None:
        losses = self.losses()
        gradients = [g.nan_to_num(0, 0, 0) for g in torch.autograd.grad(losses[0], self.optimiser.parameters)]
        size = torch.cat([g.flatten() for g in gradients]).norm().clamp(1e-9, 1e9)
        clipped = torch.minimum(size, 2 * self.size)  # a rare scene must not undo the others
        self.size.lerp_(clipped, 0.05)
        self.optimiser.step(g * (clipped / size) for g in gradients)
        self.total += losses.detach()

    def replay(self) -> None:
        with torch.cuda.stream(self.stream):
            self.graph.replay()


def optimise(jobs: list[Job], seconds: float, save: Callable[[], None]) -> None:
    start, steps, reported, reports = time.monotonic(), 0, 0, 0
    while (done := (time.monotonic() - start) / seconds) < 1:
        for job in jobs:
            job.optimiser.rate.fill_(job.rate * min((steps + 2) / 100, 1, 1.3 * (1 - done)))
        burst = min(2 + steps // 8, 40)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        for _ in range(burst):
            for job in jobs:
                job.step()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        steps += burst
        for job in jobs:
            job.optimiser.refresh()
        if done * 10 > reports + 1:
            for job in jobs:
                print(job.name, steps, " ".join(f"{x:.3f}" for x in job.total / (steps - reported)), flush=True)
                job.total.zero_()
            reported, reports = steps, reports + 1
            save()
    save()


def noise_losses(estimator: Estimator, data: Sequences, batch: int) -> Tensor:
    """On half of the blocks of runs of 8 frames, the first of which has none before it."""
    which = torch.randint(len(data.luma), (batch, 1))
    frames = torch.randint(FRAMES - 7, (batch, 1)) + torch.arange(8)
    errors = []
    for plane, blocks in enumerate((data.luma_blocks, data.chroma_blocks)):
        model = estimator(blocks[which, frames, (torch.arange(8) == 0).long(), ::2 - plane].float())
        truth, share = data.model[which, frames, plane], data.share[which, frames, plane]
        errors.append(model_error(model, truth, share))
    return torch.stack([errors[0] + errors[1] / 2, *errors])


@torch.no_grad()
def estimate(estimator: Estimator, data: Sequences) -> Tensor:
    first = (torch.arange(FRAMES) == 0).long()
    return torch.cat([torch.stack([estimator(blocks[i:i + 8, torch.arange(FRAMES), first].float())
                                   for blocks in (data.luma_blocks, data.chroma_blocks)], 2)
                      for i in range(0, len(data.luma), 8)])


class Player:
    """Plays a batch of cropped sequences through a filter, a few frames at each call, keeping their histories."""

    def __init__(self, model: Filter, data: Sequences, models: Tensor, batch: int) -> None:
        self.model, self.data, self.models = model, data, models
        self.place = torch.zeros(batch, 4).long()  # sequence, frame, and the crop's first cell
        self.place[:, 1] = FRAMES
        pixels, cells = torch.zeros(batch, 1, CROP, CROP), torch.ones(batch, CROP // 4, CROP // 4, 4)
        self.memory = Memory(pixels, torch.zeros(batch, 2, CROP // 2, CROP // 2), cells, cells[..., :3] * 0, pixels * 0)

    def crop(self, field: Tensor, frames: Tensor, scale: int) -> Tensor:
        """(frames, batch, channel, height, width) of a field that has scale pixels to a cell."""
        x, y = (self.place[:, None, None, 2:] * scale + grid(*[CROP // 4 * scale] * 2)).unbind(-1)
        return field[self.place[:, 0, None, None], frames[..., None, None], :, y, x].movedim(-1, 2).float().contiguous()

    def losses(self) -> Tensor:
        batch = len(self.place)
        fresh = (self.place[:, 1] >= FRAMES) | (torch.rand(batch) < 0.05)
        limits = constant((len(self.data.luma), 0.0, (WIDTH - CROP) / 4, (HEIGHT - CROP) / 4))
        self.place.copy_(torch.where(fresh[:, None], (torch.rand(batch, 4) * limits * 0.9999).long(), self.place))
        frames = self.place[:, 1] + torch.arange(CHUNK)[:, None]
        luma, chroma = self.crop(self.data.luma, frames, 4), self.crop(self.data.chroma, frames, 2)
        flow = self.crop(self.data.flow.movedim(-1, 2), frames, 1).movedim(2, -1)
        memory, losses = self.model.losses(luma, chroma, flow, self.models[self.place[:, 0], frames],
                                           Memory(*(part.clone() for part in self.memory)), fresh)
        for kept, new in zip(self.memory, memory):
            kept.copy_(new.detach().nan_to_num(1))
        self.place[:, 1] += CHUNK
        return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--resume", type=Path, help="weights to start from: a file, or the folder of the kernels")
    parser.add_argument("--sequences", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--rate", type=float, default=0.004)
    parser.add_argument("--noise-seconds", type=float, default=30)
    parser.add_argument("--filter-seconds", type=float, default=300)
    args = parser.parse_args()
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.allow_tf32 = False
    torch.set_num_threads(1)

    start = time.monotonic()
    shots = [(torch.tensor(luma), torch.tensor(chroma)) for luma, chroma in footage.load(args.footage)]
    data = make_sequences(range(args.seed, args.seed + args.sequences), shots)
    print(f"made {args.sequences} sequences in {time.monotonic() - start:.0f} s", flush=True)
    weights = load(args.resume) if args.resume else Weights()

    def save() -> None:
        torch.save({name: value.cpu() for name, value in weights.state_dict().items()}, args.weights)

    if args.noise_seconds:
        job = Job("noise", weights.noise, lambda: noise_losses(weights.noise, data, 2 * args.batch), args.rate)
        optimise([job], args.noise_seconds, save)
    if not args.filter_seconds:
        return
    models = estimate(weights.noise, data)
    filters: dict[str, Balanced | Fast] = {"balanced": weights.balanced, "fast": weights.fast}
    optimise([Job(name, model, Player(model, data, models, args.batch).losses, args.rate)
              for name, model in filters.items()], args.filter_seconds, save)


if __name__ == "__main__":
    main()
