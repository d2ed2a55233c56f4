"""Export of models to the formats of transformers and CTranslate2."""
