"""Your own network. conf/model/network.yaml names the class and sets its options."""

from torch import Tensor, nn


class Network(nn.Module):
    """A bank of learnt filters, and a linear layer on the energy that each lets through."""

    def __init__(self, channels: int, length: int, classes: int, width: int, kernel: int) -> None:
        super().__init__()
        self.filters = nn.Conv1d(channels, width, kernel)
        self.normalise = nn.BatchNorm1d(width)
        self.dense = nn.Linear(width, classes)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, channels, length) -> (batch, classes) logits."""
        energy = self.filters(x).square().mean(dim=2)
        return self.dense(self.normalise((energy + 1e-6).log()))
