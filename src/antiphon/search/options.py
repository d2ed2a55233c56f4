"""Search options."""

from pydantic import Field

from antiphon.options import Options

MAX_BEAM_SIZE = 1000


class SearchOptions(Options):
    beam_size: int = Field(alias="beam", default=5, ge=1, le=MAX_BEAM_SIZE)
    """The number of hypotheses kept for each sentence."""
    length_penalty: float = Field(default=1.0, ge=0, le=5)
    """Hypotheses are ranked by log-probability divided by length to this power."""
    sampling_top_k: int | None = Field(alias="sample", default=None, ge=1, le=MAX_BEAM_SIZE)
    """Sample each token from this many of the most probable, instead of running beam search."""
    seed: int = Field(default=1, ge=0)
    """The random seed for sampling."""
    use_shortlist: bool = Field(alias="screening", default=True)
    """Compute logits only for a vocabulary shortlist, if the model has a shortlist predictor."""
