"""Save random COMET and MetricX checkpoints with their authors' code, and the scores it gives.

`python reference_metrics.py DIRECTORY` needs `unbabel-comet`, with transformers 4, and the package
`metricx24` from github.com/google-research/metricx.
"""

import sys
from pathlib import Path

import pytorch_lightning
import torch
import transformers
import yaml
from comet.models import load_from_checkpoint, str2model
from metricx24.models import MT5ForRegression
from scorer_checkpoints import (
    HYPOTHESES,
    REFERENCES,
    SOURCES,
    create_metricx_config,
    randomize_parameters,
    save_encoder,
    save_metricx_tokenizer,
    write_json,
)

COMET_MODELS = {
    "comet": ("regression_metric", {"layer_transformation": "sparsemax", "layer_norm": False}),
    "comet_qe": ("referenceless_regression_metric", {"final_activation": "Sigmoid"}),
    "cometkiwi": ("unified_metric", {"input_segments": ["mt", "src"], "layer_norm": False}),
    "unite": ("unified_metric", {}),
}


def save_comet(directory, base_directory, identifier, settings):
    model = str2model[identifier](
        pretrained_model=str(base_directory), hidden_sizes=[24, 8], **settings
    )
    randomize_parameters(model)
    randomize_parameters(model.layerwise_attention, 1.0)
    hyperparameters = {**model.hparams, "class_identifier": identifier}
    (path := directory / "checkpoints/model.ckpt").parent.mkdir(parents=True)
    (directory / "hparams.yaml").write_text(yaml.safe_dump(hyperparameters))
    stored = {
        "state_dict": model.state_dict(),
        "hyper_parameters": hyperparameters,
        "pytorch-lightning_version": pytorch_lightning.__version__,
    }
    torch.save(stored, path)
    model = load_from_checkpoint(path).eval()
    rows = zip(SOURCES, HYPOTHESES, REFERENCES, strict=True)
    samples = [dict(zip(("src", "mt", "ref"), row, strict=True)) for row in rows]
    scores = model.predict_step(model.prepare_for_inference(samples)).scores
    write_json(directory / "expected.json", {"references": scores.tolist()})


def save_metricx(directory):
    save_metricx_tokenizer(directory)
    model = randomize_parameters(MT5ForRegression(create_metricx_config()))
    tokenizer = transformers.T5Tokenizer(str(directory / "spiece.model"), extra_ids=0)

    def compute_error(text):
        token_ids = torch.tensor([tokenizer(text, max_length=1536, truncation=True).input_ids[:-1]])
        return float(model(token_ids, torch.ones_like(token_ids), use_cache=False).predictions)

    rows = list(zip(SOURCES, HYPOTHESES, REFERENCES, strict=True))
    if compute_error("source: a candidate: der") == 0:  # Negative values are clamped.
        model.lm_head.weight.neg_()
    templates = {
        "references": "source: {} candidate: {} reference: {}",
        "sources": "source: {} candidate: {}",
    }
    expected = {
        mode: [-compute_error(template.format(*row)) for row in rows]
        for mode, template in templates.items()
    }
    model.save_pretrained(directory, safe_serialization=False)
    write_json(directory / "expected.json", expected)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    root = Path(sys.argv[1])
    save_encoder(root / "base")
    for name, (identifier, settings) in COMET_MODELS.items():
        save_comet(root / name, root / "base", identifier, settings)
    save_metricx(root / "metricx")
