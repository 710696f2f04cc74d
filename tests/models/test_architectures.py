import pytest
import torch
from torch import nn

from spanfuse.errors import InputError
from spanfuse.models.architectures import CompactCnn, TengCnn


def paper(channels, length, classes, width, kernel):
    return nn.Sequential(
        nn.Conv1d(channels, width, kernel),
        nn.LeakyReLU(),
        nn.MaxPool1d(2, stride=1),
        nn.Conv1d(width, 2 * width, 2),
        nn.LeakyReLU(),
        nn.Flatten(),
        nn.Linear(2 * width * (length - kernel - 1), classes),
    )


def in_our_layout(first, first_bias, second, second_bias, dense, dense_bias):
    dense = dense.unflatten(1, (len(second), -1))
    return [first.flatten(1), first_bias, second.mT.flatten(1), second_bias, dense.mT.flatten(1).T, dense_bias]


@pytest.mark.parametrize("sizes", [(1, 100, 59, 128, 3), (7, 30, 4, 8, 5), (2, 3, 2, 4, 1)])
@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("mixed", [False, True])
def test_tengs_network_has_the_outputs_and_gradients_of_the_plain_form(sizes, ties, mixed):
    torch.manual_seed(0)
    plain, ours = paper(*sizes).double(), TengCnn(*sizes).double()
    ours.load_state_dict(dict(zip(ours.state_dict(), in_our_layout(*plain.parameters()), strict=True)))
    x = torch.randn(3, *sizes[:2], dtype=torch.double)
    if ties:
        x[:, :, sizes[1] // 2 :] = 0

    with torch.autocast("cpu", enabled=mixed):  # takes the path for bfloat16, but leaves doubles as they are
        found, expected = ours(x), plain(x)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        list(torch.autograd.grad(found.sin().sum(), list(ours.parameters()))),
        in_our_layout(*torch.autograd.grad(expected.sin().sum(), list(plain.parameters()))),
    )


def test_the_compact_network_does_not_grow_with_the_window():
    short, long = (CompactCnn(2, length, 5) for length in (8, 100_000))
    assert sum(map(torch.numel, short.parameters())) == sum(map(torch.numel, long.parameters())) < 50_000
    assert short(torch.ones(1, 2, 8)).shape == (1, 5)


@pytest.mark.parametrize(("architecture", "length"), [(TengCnn, 4), (TengCnn, 120_000), (CompactCnn, 7)])
def test_impossible_windows_are_refused(architecture, length):
    with pytest.raises(InputError, match=r"data\.window"):
        architecture(channels=1, length=length, classes=13)


@pytest.mark.parametrize("architecture", [TengCnn, CompactCnn])
@pytest.mark.parametrize("options", [{"width": 0}, {"kernel": "3"}])
def test_impossible_sizes_are_refused(architecture, options):
    with pytest.raises(InputError, match=next(iter(options))):
        architecture(channels=1, length=100, classes=2, **options)
