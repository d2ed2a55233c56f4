"""Preserve spans, values and glossary terms through a generator that is unaware of them.

Before generation, `preprocessing` splits a line into segments that suit a `vocabulary`, using
`layout`, `attachments` and `terms`. `span_roles` classifies each span, and `masking` hides it.
`matching` checks a hypothesis, and `retry` and `copying` decode again. After ranking,
`postprocessing` calls `insertion` for missing constraints and `tag_projection` for markup, both
guided by `span_alignment`.
"""
