"""A real system's warnings, from decoding to the HTTP response."""

import pytest
from lexicons import create_lexicon_system


@pytest.fixture
def real_client(start_server):
    return start_server(create_lexicon_system({"ka": "red red red red red"}))


@pytest.mark.parametrize("route", ["/translate", "/explain"])
def test_warning_reaches_response(real_client, route):
    response = real_client.post_text("ka", route, source="xx", target="yy").json()
    assert response["notices"] == ["Check the translation of 'ka': the output repeats itself."]


def test_warning_is_not_attributed_to_sentence_that_contains_its_text(real_client):
    # The first text is split at the tag. The second contains its looping segment, `ka`.
    texts = ["ka<p>mi", "no no no no ka"]
    (warning,) = real_client.post_text(texts, source="xx", target="yy").json()["notices"]
    assert warning.startswith("Check the translation of 'ka<p>mi'")


def test_each_text_has_its_own_confidence_and_warning_codes(real_client):
    response = real_client.post_text(["ka", "mi"], source="xx", target="yy").json()
    codes = [[warning["code"] for warning in warnings] for warnings in response["warnings"]]
    assert codes == [["repetition"], []]
    assert 0 < response["confidence"][0] < response["confidence"][1] < 1
