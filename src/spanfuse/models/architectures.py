"""Networks that map (batch, channels, time) to (batch, classes) logits.

Any network may have `relative_rates`: for each of its layers by name, a factor on the learning rate.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from spanfuse.errors import InputError

MAX_DENSE_WEIGHTS = 100_000_000  # with gradients and Adam's moments, 1.6 GB for each network in training
NOMINAL_INPUTS = 2048  # a layer with this many learns at the learning rate itself


class TengCnn(nn.Module):
    """Teng et al.: convolution, leaky ReLU, max-pooling 2 with stride 1, convolution 2, leaky ReLU, dense.

    The function is the paper's. Channels come last in memory, which makes each convolution one matrix product.
    """

    def __init__(self, channels: int, length: int, classes: int, width: int = 128, kernel: int = 3) -> None:
        super().__init__()
        _check_sizes(width=width, kernel=kernel)
        _check_length(length, shortest=kernel + 2)
        features = (length - kernel - 1) * 2 * width
        if features * classes > MAX_DENSE_WEIGHTS:
            raise InputError(
                f"windows of {length:,} samples would give Teng's network {features * classes:,} weights in its dense "
                "layer. Set a shorter data.window (the paper's is 100), or use the compact network."
            )
        self.kernel = kernel
        self.first = nn.Linear(channels * kernel, width)
        self.second = PairConvolution(width, 2 * width)
        self.dense = TallLinear(features, classes)
        # Adam moves every weight equally far, which starves a layer with 3 inputs and shakes one with 25,000.
        self.relative_rates = {
            name: (NOMINAL_INPUTS / inputs) ** 0.5
            for name, inputs in [("first", channels * kernel), ("second", 2 * width), ("dense", features)]
        }

    def forward(self, x: Tensor) -> Tensor:
        patches = x.unfold(2, self.kernel, 1).transpose(1, 2).flatten(2)  # (batch, time, channels * kernel)
        here, change = patches[:, :-1].contiguous(), patches.diff(dim=1)
        # max(a, b) = a + relu(b - a), and b - a is the convolution of the input's change: far cheaper than pooling.
        pooled = self.first(here) + functional.linear(change, self.first.weight).relu()
        x = functional.leaky_relu(pooled)  # it only rises, so it may follow the pooling
        return self.dense(functional.leaky_relu(self.second(x)).flatten(1))


class PairConvolution(nn.Linear):
    """A convolution with a kernel of 2, from (batch, time, channels) to (batch, time - 1, outputs)."""

    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__(2 * channels, outputs)

    def forward(self, x: Tensor) -> Tensor:
        # PyTorch's matrix product is the faster in bfloat16, and its channels-last convolution in single precision.
        if torch.is_autocast_enabled(x.device.type):
            return super().forward(torch.cat([x[:, :-1], x[:, 1:]], dim=2))
        kernels = self.weight.view(self.out_features, 1, 2, -1).permute(0, 3, 1, 2)
        return functional.conv2d(x[:, None].permute(0, 3, 1, 2), kernels, self.bias).squeeze(2).mT


class TallLinear(nn.Module):
    """`nn.Linear` with its weights as (inputs, outputs), which is faster when there are many inputs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        plain = nn.Linear(inputs, outputs)
        self.weight, self.bias = nn.Parameter(plain.weight.detach().T.contiguous()), plain.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight)


class CompactCnn(nn.Module):
    """Three convolutions, then an average over time: few weights, and blind to where in the window a pattern lies."""

    def __init__(self, channels: int, length: int, classes: int, width: int = 32, kernel: int = 7) -> None:
        super().__init__()
        _check_sizes(width=width, kernel=kernel)
        _check_length(length, shortest=8)
        sizes = [(channels, width, 1), (width, 2 * width, 2), (2 * width, 2 * width, 2)]
        self.blocks = nn.Sequential(
            *(
                nn.Sequential(
                    nn.Conv1d(before, after, kernel, stride, padding=kernel // 2, bias=False),
                    nn.BatchNorm1d(after),
                    nn.ReLU(),
                )
                for before, after, stride in sizes
            )
        )
        self.dense = nn.Linear(2 * width, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.blocks(x).mean(dim=2))


def _check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if not isinstance(size, int) or size < 1:
            raise InputError(f"the network's {name} must be a whole number above zero, not {size!r}.")


def _check_length(length: int, shortest: int) -> None:
    if length < shortest:
        raise InputError(
            f"windows of {length} samples are too short for this network. Set data.window to {shortest} or more."
        )
