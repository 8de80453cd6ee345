"""The presets as differentiable models, and what each is fitted to."""
# PyTorch is not needed for the linters, and is then untyped.
# mypy: allow-subclassing-any, allow-untyped-decorators

from typing import NamedTuple

import torch
from layers import from_tiles, to_tiles
from torch import Tensor, nn
from twin_motion import Refiner, flow_error, moved_cells, settle
from twin_noise import Estimator
from twin_spatial import Means, Wiener, pilot, planes
from twin_temporal import History, Temporal


class Memory(NamedTuple):
    """A History, the last flow, and the history's luma as it would be without noise."""

    luma: Tensor
    chroma: Tensor
    state: Tensor
    flow: Tensor
    shadow: Tensor


def decibels(result: Tensor, clean: Tensor, weight: Tensor | float = 1) -> Tensor:
    """Mean PSNR, levelling off where errors are below the rounding of 8 bits."""
    return 48.13 - 10 * torch.log10(((result - clean).square() * weight).mean((1, 2, 3)) + 0.15).mean()


class Filter(nn.Module):
    temporal: Temporal
    refiner: Refiner | None
    care = 1.0  # multiplies the extra weight of stars, lights and streaks

    def spatial(self, history: History, noisy: list[Tensor], models: Tensor) -> list[list[Tensor]]:
        """Luma and chroma, for each preset that this filter serves."""
        raise NotImplementedError

    def losses(self, luma: Tensor, chroma: Tensor, flows: Tensor, models: Tensor, memory: Memory,
               fresh: Tensor) -> tuple[Memory, Tensor]:
        """Runs a few frames. Returns what the next ones need, and the losses."""
        history, last, shadow = History(*memory[:3]), memory.flow, memory.shadow
        histories, motion_loss = [], luma.new_zeros(())
        for t in range(len(luma)):
            noisy, flow, known = luma[t, :, :1], flows[t, ..., 2:], ~fresh[:, None, None, None]
            if self.refiner is not None:
                before = history.luma.detach()
                moving, still = self.refiner(noisy, before, flows[t, ..., :2], last, history.state[..., 0].detach(),
                                             models[t, :, 0])
                if t:
                    motion_loss = motion_loss + flow_error(luma[t], before, shadow, moving, still, models[t, :, 0])
                last = settle(moving, still, last) * known
                flow = last[..., :2]
            history = self.temporal(noisy, chroma[t, :, :2], history, flow, models[t], fresh)
            if self.refiner is not None:
                gain = history.state.detach()[:, None, ..., :2].mean(-1, keepdim=True)
                shadow = from_tiles(torch.lerp(moved_cells(shadow, flow), to_tiles(luma[t, :, 1:2], 4), gain), 4)
            histories.append(history)
            fresh = fresh & False

        def judged(frames: list[Tensor]) -> Tensor:
            """Every sequence's last frame, and the first of every other one: the spatial filter costs most."""
            return torch.cat([frames[0][::2], frames[-1]])

        both = History(*(judged(list(part)) for part in zip(*histories)))
        truth, truth_chroma = judged(list(luma)), judged(list(chroma))
        results = self.spatial(both, [truth[:, :1], truth_chroma[:, :2]], judged(list(models)))
        weight = 1 + self.care * (truth[:, 2:] - 1)
        scores = [torch.stack([decibels(y, truth[:, 1:2], weight), decibels(uv, truth_chroma[:, 2:])])
                  for y, uv in [*results, [both.luma, both.chroma]]]
        total = sum(scores[:-1], luma.new_zeros(2)) / (len(scores) - 1) + 0.15 * scores[-1]
        loss = motion_loss - total[0] - 0.35 * total[1]
        return Memory(*history, last, shadow), torch.cat([loss[None], motion_loss[None], *scores])


class Fast(Filter):
    care = 8.0

    def __init__(self) -> None:
        super().__init__()
        self.refiner, self.temporal, self.fine = None, Temporal(False), Means(12, 8)

    def spatial(self, history: History, noisy: list[Tensor], models: Tensor) -> list[list[Tensor]]:
        return [[plane.pixels + self.fine(plane) for plane in planes(history, noisy, models)]]


class Balanced(Filter):
    """Also serves best, which differs in its Wiener passes and in searching motion at full size."""

    def __init__(self) -> None:
        super().__init__()
        self.refiner, self.temporal = Refiner(), Temporal(True)
        self.fine, self.coarse = Means(24, 16), Means(24, 16, coarse=True)
        self.wiener, self.best = Wiener(3, (32, 24), False), Wiener(8, (48, 48), True)

    def spatial(self, history: History, noisy: list[Tensor], models: Tensor) -> list[list[Tensor]]:
        both = list(planes(history, noisy, models))
        pilots = [pilot(self.fine, self.coarse, plane) for plane in both]
        return [self.wiener(both, pilots), self.best(both, pilots)]


class Weights(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.noise, self.fast, self.balanced = Estimator(), Fast(), Balanced()
