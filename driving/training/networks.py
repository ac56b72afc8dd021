"""Classifier ensembles for cross-validation. Each returns logits of shape (windows, members)."""

import numpy as np
import torch
from torch import Tensor, nn

from ...shared.training.backbones import BidirectionalGru, MeanMaxPool, ResNet
from ...shared.training.front_ends import FrontEnd

MAX_Z_SCORE = 4.0
RECENT_FRAME_COUNT = 4


class LinearEnsemble(nn.Module):
    """Linear classifiers on standardized features, regularized by Gaussian input noise.

    A missing feature is replaced by its mean. Inference uses double precision, so that a window's
    score does not depend on the batch size.
    """

    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, training_inputs: np.ndarray, member_count: int, noise_std: float) -> None:
        super().__init__()
        valid_inputs = np.ma.masked_invalid(training_inputs)
        scale = 1 / (valid_inputs.std(0) + 1e-6).filled(np.inf)
        self.register_buffer("feature_mean", torch.tensor(valid_inputs.mean(0).filled(0)).float())
        self.register_buffer("feature_scale", torch.tensor(scale).float())
        self.noise_std = noise_std
        self.linear = nn.Linear(training_inputs.shape[1], member_count)
        nn.init.zeros_(self.linear.weight)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            z_scores = (features - self.feature_mean) * self.feature_scale
            z_scores = torch.where(z_scores.isnan(), 0, z_scores).clamp(-MAX_Z_SCORE, MAX_Z_SCORE)
            if self.training:
                return self.linear(z_scores + self.noise_std * torch.randn_like(z_scores))
            return (z_scores.double() @ self.linear.weight.T.double() + self.linear.bias).float()


class SubtypeUnion(nn.Module):
    """Adds the odds of each fold's `subtype_count` consecutive members."""

    def __init__(self, members: nn.Module, subtype_count: int) -> None:
        super().__init__()
        self.members = members
        self.subtype_count = subtype_count

    def forward(self, features: Tensor) -> Tensor:
        return self.members(features).unflatten(1, (-1, self.subtype_count)).logsumexp(2)


class SpectrogramEnsemble(nn.Module):
    """CNN and GRU classifiers on a time-frequency representation of the last two minutes.

    The front end receives the differenced series; their local means are separate channels.
    """

    def __init__(self, series_count: int, fold_count: int, front_end: str, width: int = 16) -> None:
        super().__init__()
        self.front_end = FrontEnd(front_end, 1.0, window_length=16, hop_length=4, band_count=6)
        channel_count = series_count * (self.front_end.band_count + 1)
        self.encoders = nn.ModuleList(
            nn.Sequential(
                ResNet(channel_count, [width], kernel_size=3, first_kernel_size=4),
                BidirectionalGru(width),
            )
            for _ in range(fold_count)
        )
        self.pool = MeanMaxPool()
        self.heads = nn.ModuleList(nn.Linear(3 * width, 1) for _ in range(fold_count))

    def forward(self, series: Tensor) -> Tensor:
        local_means = nn.functional.avg_pool1d(series, self.front_end.hop_length)
        spectrogram = self.front_end(series.diff(dim=2, prepend=series[..., :1]))
        inputs = torch.cat([local_means, spectrogram[..., -local_means.shape[2] :]], 1)
        fold_logits = []
        for encoder, head in zip(self.encoders, self.heads, strict=True):
            frames = encoder(inputs)
            recent_mean = frames[..., -RECENT_FRAME_COUNT:].mean(2)
            fold_logits.append(head(torch.cat([self.pool(frames), recent_mean], 1)))
        return torch.cat(fold_logits, 1)
