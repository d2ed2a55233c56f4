"""Starting a new model from a trained one that translates the same languages in another direction.

The layers that a right-to-left or target-to-source model has learned are largely reusable.
"""

import torch

from antiphon.models.model import Model
from antiphon.models.transformer import Transformer


@torch.no_grad()
def copy_shared_weights(parent: Model, model: Model) -> None:
    """Copy `parent`'s weights into the initialized `model`, a Transformer of the same architecture.

    If the languages are exchanged, so are the embeddings, and `model` keeps its output layer's own
    weights. It also keeps a bigram table whose bigrams differ from the parent's.
    """
    source, target = parent.network, model.network
    assert isinstance(source, Transformer)
    assert isinstance(target, Transformer)
    weights = dict(source.named_parameters())
    for name, weight in target.named_parameters():
        if not name.startswith("output.") and "embedding" not in name.split(".")[1]:
            weight.copy_(weights[name])
    parent_stacks = [source.encoder, source.decoder]
    if parent.config.languages == model.config.languages:
        target.output.load_state_dict(source.output.state_dict())
    else:
        parent_stacks.reverse()
    for parent_stack, stack in zip(parent_stacks, (target.encoder, target.decoder), strict=True):
        stack.embedding.copy_(parent_stack.embedding)
        parent_table, table = parent_stack.bigram_embedding, stack.bigram_embedding
        if parent_table and table and torch.equal(parent_table.keys, table.keys):
            table.weight.copy_(parent_table.weight)
