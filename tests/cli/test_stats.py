import json

from fixtures import save_random_model


def test_units_and_words_are_counted(antiphon, tmp_path):
    (tmp_path / "train.tsv").write_text("zh\ten\n我爱你\tI love you.\n", encoding="utf-8")
    (tmp_path / "dev.tsv").write_text("zh\ten\n你好\tYou, hello\n", encoding="utf-8")
    arguments = tmp_path / "train.tsv", "--dev", tmp_path / "dev.tsv", "--from", "zh", "--to", "en"
    assert [line.split() for line in antiphon("stats", *arguments).lines[1:]] == [
        ["train", "zh", "1", "3", "3", "-", "-"],
        ["train", "en", "1", "4", "4", "-", "-"],
        ["dev", "zh", "1", "2", "2", "1", "1"],
        ["dev", "en", "1", "3", "3", "2", "2"],
    ]
    words = json.loads(antiphon("stats", *arguments, "--text", "words", "--json").out)
    assert words["train"]["source"]["tokens"] == 1
    assert words["dev"]["target"]["unknown_types"] == 2


def test_model_tokens_are_counted_in_both_directions(antiphon, tmp_path):
    model = save_random_model(tmp_path / "model")
    (tmp_path / "c.tsv").write_text("xx\tyy\nka mi ka\tred cat sun\n")
    arguments = "stats", tmp_path / "c.tsv", "--codecs", model, "--json"
    for languages, types in ((("xx", "yy"), 2), (("yy", "xx"), 3)):
        result = antiphon(*arguments, "--from", languages[0], "--to", languages[1])
        assert json.loads(result.out)["train"]["source"]["types"] == types
    assert "a model of xx and yy" in antiphon(*arguments, "--from", "de", "--to", "en").err


def test_region_subtags_determine_model_direction(antiphon, tmp_path):
    config_path = save_random_model(tmp_path / "model") / "model.json"
    config_path.write_text(
        config_path.read_text().replace('"xx"', '"en-US"').replace('"yy"', '"en-GB"')
    )
    (tmp_path / "c.tsv").write_text("en-US\ten-GB\nka mi ka\tred cat sun\n")
    arguments = "--codecs", config_path.parent, "--json", "--from", "en-GB", "--to", "en-US"
    result = antiphon("stats", tmp_path / "c.tsv", *arguments)
    assert json.loads(result.out)["train"]["source"]["types"] == 3


def test_words_are_split_as_in_align(antiphon):
    arguments = "stats", "-", "--from", "ja", "--to", "en", "--text", "words", "--json"
    result = antiphon(*arguments, stdin="ja\ten\n雨 \u3000 だ\t1\xa0000 days\n")
    train = json.loads(result.out)["train"]
    assert (train["source"]["tokens"], train["target"]["tokens"]) == (3, 2)


def test_missing_dev_set_is_reported_before_reading_train(antiphon):
    arguments = "stats", "-", "--dev", "absent", "--from", "ja", "--to", "en"
    assert "no file absent" in antiphon(*arguments, stdin=b"\x80").err
