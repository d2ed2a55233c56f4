from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
import torch

from antiphon.training.distributed import RankLostError
from antiphon.training.shared_memory import SharedMemoryCommunicator, open_channels

WORLD_SIZE = 3


@pytest.fixture
def communicators(monkeypatch):
    """One communicator for each rank in this process, without Gloo's process group."""
    monkeypatch.setattr("antiphon.training.distributed.distributed", Mock())
    store = Mock(check=Mock(return_value=False))
    with ExitStack() as stack:
        ranks = [
            SharedMemoryCommunicator(store, rank, WORLD_SIZE, descriptors)
            for rank, descriptors in enumerate(open_channels(stack, WORLD_SIZE))
        ]
    yield ranks
    for communicator in ranks:
        communicator.close()


def run_on_ranks(function, communicators):
    with ThreadPoolExecutor(len(communicators)) as executor:
        return list(executor.map(function, communicators))


def test_collectives_equal_sums_as_messages_grow_and_shrink(communicators):
    torch.manual_seed(0)
    for sizes in ([3, 0, 5], [4000, 1, 70], [2, 2, 2], [0, 9000, 1]):
        values = torch.randn(WORLD_SIZE, sum(sizes))
        tables = torch.randn(WORLD_SIZE, 50, 3) * (torch.rand(WORLD_SIZE, 50, 1) < 0.3)
        tables[sizes[0] % WORLD_SIZE] = 0  # a rank without rows

        def all_reduce(communicator, values=values, tables=tables, sizes=sizes):
            buffer = values[communicator.rank].clone()
            communicator.reduce_shards(buffer.split(sizes))
            table = communicator.all_reduce_sparse(tables[communicator.rank].to_sparse(1))
            communicator.broadcast_shards(buffer.split(sizes))
            return buffer, table.to_dense(), communicator.all_reduce_sum(communicator.rank, 0.5)

        results = run_on_ranks(all_reduce, communicators)
        torch.testing.assert_close(results[0], (values.sum(0), tables.sum(0), [3, 1.5]))
        torch.testing.assert_close(results, [results[0]] * WORLD_SIZE, atol=0, rtol=0)


@pytest.mark.parametrize("closed_rank", [0, 1])
def test_closed_rank_raises_on_its_peer(communicators, closed_rank):
    communicators[closed_rank].close()
    with pytest.raises(RankLostError, match="training process was killed"):
        communicators[1 - closed_rank].all_reduce_sum(1)
