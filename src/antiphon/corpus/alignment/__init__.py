"""Word alignment with the fast_align model (Dyer, Chahuneau and Smith, 2013)."""
