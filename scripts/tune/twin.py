"""The presets as differentiable models, and what each is fitted to."""

import torch
from torch import Tensor, nn
from twin_motion import Refiner, flow_error, settle
from twin_noise import Estimator
from twin_spatial import Means, Wiener, pilot, planes
from twin_temporal import History, Temporal


def decibels(result: Tensor, clean: Tensor, weight: Tensor | float = 1) -> Tensor:
    """Mean PSNR, levelling off where errors are below the rounding of 8 bits."""
    return 48.13 - 10 * torch.log10(((result - clean).square() * weight).mean((1, 2, 3)) + 0.15).mean()


class Filter(nn.Module):
    temporal: Temporal
    refiner: Refiner | None

    def spatial(self, history: History, models: Tensor) -> list[list[Tensor]]:
        """Luma and chroma, for each preset that this filter serves."""
        raise NotImplementedError

    def losses(self, luma: Tensor, chroma: Tensor, flows: Tensor, models: Tensor, history: History, last: Tensor,
               fresh: Tensor) -> tuple[History, Tensor, Tensor]:
        """Runs a few frames; luma starts one frame earlier. Returns the history, the flow, and the losses."""
        histories, motion_loss = [], luma.new_zeros(())
        last = last * ~fresh[:, None, None, None]
        for t in range(len(chroma)):
            noisy, flow = luma[t + 1, :, :1], flows[t, ..., 2:]
            if self.refiner is not None:
                moving, still = self.refiner(noisy, history.luma.detach(), flows[t, ..., :2], last,
                                             history.state[..., 0].detach(), models[t, :, 0])
                if t:
                    motion_loss = motion_loss + flow_error(luma[t + 1, :, 1:2], luma[t, :, 1:2], moving, still,
                                                           models[t, :, 0]) / (len(chroma) - 1)
                last = settle(moving, still, last) * ~fresh[:, None, None, None]
                flow = last[..., :2]
            history = self.temporal(noisy, chroma[t, :, :2], history, flow, models[t], fresh)
            histories.append(history)
            fresh = fresh & False

        def judged(frames: list[Tensor]) -> Tensor:
            """Every sequence's last frame, and the first of every other one: the spatial filter costs most."""
            return torch.cat([frames[0][::2], frames[-1]])

        both = History(*(judged(list(part)) for part in zip(*histories)))
        truth, truth_chroma = judged(list(luma[1:])), judged(list(chroma))[:, 2:]
        results = [*self.spatial(both, judged(list(models))), [both.luma, both.chroma]]
        scores = [torch.stack([decibels(y, truth[:, 1:2], truth[:, 2:]), decibels(uv, truth_chroma)]) for y, uv in results]
        total = sum(scores[:-1], luma.new_zeros(2)) / (len(scores) - 1) + 0.15 * scores[-1]
        loss = 4 * motion_loss - total[0] - 0.35 * total[1]
        return history, last, torch.cat([loss[None], motion_loss[None], *scores])


class Fast(Filter):
    def __init__(self) -> None:
        super().__init__()
        self.refiner, self.temporal, self.fine = None, Temporal(False), Means(12, 8)

    def spatial(self, history: History, models: Tensor) -> list[list[Tensor]]:
        return [[plane.pixels + self.fine(plane) for plane in planes(history, models)]]


class Balanced(Filter):
    """Also serves best, which differs in its Wiener passes and in searching motion at full size."""

    def __init__(self) -> None:
        super().__init__()
        self.refiner, self.temporal = Refiner(), Temporal(True)
        self.fine, self.coarse = Means(24, 16), Means(24, 16, coarse=True)
        self.wiener, self.best = Wiener(3, 32, 24), Wiener(8, 48, 48)

    def spatial(self, history: History, models: Tensor) -> list[list[Tensor]]:
        both = list(planes(history, models))
        pilots = [pilot(self.fine, self.coarse, plane) for plane in both]
        return [self.wiener(both, pilots), self.best(both, pilots)]


class Weights(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.noise, self.fast, self.balanced = Estimator(), Fast(), Balanced()
