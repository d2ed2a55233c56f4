import torch
from torch.nn import functional

from antiphon.training.row_adagrad import RowAdagrad


def test_single_column_table_matches_torch_adagrad():
    torch.manual_seed(0)
    sparse_table = torch.randn(30, 1, requires_grad=True)
    dense_table = sparse_table.detach().clone().requires_grad_()
    optimizers = RowAdagrad([sparse_table], 0.3), torch.optim.Adagrad([dense_table], 0.3, eps=1e-12)
    for _ in range(10):
        rows, targets = torch.randint(30, (12,)), torch.randn(12, 1)
        for table, optimizer in zip((sparse_table, dense_table), optimizers, strict=True):
            optimizer.zero_grad()
            vectors = functional.embedding(rows, table, sparse=table is sparse_table)
            functional.mse_loss(vectors, targets).backward()
            optimizer.step()
    torch.testing.assert_close(sparse_table, dense_table)
