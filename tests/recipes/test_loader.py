import gzip

import pytest

from antiphon.errors import AntiphonError
from antiphon.recipes.loader import read_recipe
from antiphon.recipes.time_budget import parse_budget

TEXT = '# 二つ\n[models]\nleft_to_right = 3\n\n[training]\npreset = "small"\n'


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.rstrip().encode("utf-16"),
        gzip.compress(TEXT.encode()),
    ],
)
def test_file_overrides_default_in_any_encoding(tmp_path, data):
    (path := tmp_path / "recipe.toml").write_bytes(data)
    expected = read_recipe("default", ["models.left_to_right=3", "training.preset=small"])
    assert read_recipe(path) == expected
    assert expected.models.by_ensemble == {"L2R": 3, "R2L": 1, "T2S": 1}


def test_file_extends_bundled_recipe_and_unsets_keys(tmp_path):
    (path := tmp_path / "recipe.toml").write_text('base = "nict2"\ntraining.epochs = "unset"')
    training = read_recipe(path, ["training.steps=9"]).training
    assert (training.optimizer, training.epochs, training.steps) == ("sgd", None, 9)


def test_empty_ensemble_is_removed_from_generators_and_features():
    recipe = read_recipe("default", ["models.right_to_left=0"])
    assert recipe.generators == ["L2R"]
    assert not [name for name in recipe.features if name.startswith("R2L")]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("models.left_too_right=2", "no option models.left_too_right"),
        ("search.beam=0", "search.beam = 0"),
        ('slurm.sbatch.account="a\\nrm x"', "slurm.sbatch.account"),
        ("slurm.training.minutes=0", "slurm.training.minutes = 0"),
        ("search.beam", "KEY=VALUE"),
        ("training.optimiser=lion", "'muon', 'adam' or 'sgd'"),
    ],
)
def test_invalid_setting_is_named(setting, message):
    with pytest.raises(AntiphonError, match=message):
        read_recipe("default", [setting])


def test_parse_budget():
    assert list(map(parse_budget, ["90s", "8m", "1h30m", "0.5d", 7])) == [90, 480, 5400, 43200, 7]
    for invalid in ["8", "8 parsecs", "0s", "-5m"]:
        with pytest.raises(AntiphonError, match="with its unit"):
            parse_budget(invalid)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 2000, "nested too deeply"),
        ("a = " + "1" * 5000, "is not TOML"),
        ("data.held_out = 0x" + "f" * 5000, "over 100 digits"),
        ("a." * 20_000 + "a = 1", "line 1 has over 100 dots"),
        ("# a comment\n" * 10_000, "over 100,000 characters"),
    ],
    ids=["brackets", "digits", "hex", "dots", "size"],
)
def test_oversized_recipe_is_rejected(text, message, tmp_path):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(AntiphonError, match=message):
        read_recipe(tmp_path / "recipe.toml")
