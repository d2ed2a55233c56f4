"""N-best lists, reranking and weight tuning."""
