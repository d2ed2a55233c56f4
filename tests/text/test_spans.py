import pytest

from antiphon.text.spans import (
    find_span_ranges,
    has_positional_placeholder,
    has_same_spans,
    is_translatable,
    preserves_spans,
)


def list_spans(text):
    return [text[start:end] for start, end in find_span_ranges(text)]


@pytest.mark.parametrize(
    "span",
    [
        *["%s", "%1$s", "%@", "%(name)s", "%-5.2f", "%lld", "%%", "%1", "%PATH%", "%{count}"],
        *["{n}", "{}", "{0:>8.2f}", "{{name}}", "{{ user.name }}", "${x}", "$HOME", "{% endif %}"],
        "{n, plural, one {# file} other {# files}}",
        *["`a b`", "``a `b` c``", ":c:func:`!f`", "`Docs <https://a.org>`_", "<code>a b</code>"],
        *["<g1>", "</g1>", "<x2/>", "<br />", '<a href="a>b" id=c>', "<!-- a <b> -->", "</0>"],
        *["<video controls autoplay muted>", "<First Name>", '<Go to="a, b" c d e>', "`` `a` ``"],
        *[
            "--all",
            "-n, --dry-run",
            "--file=NAME",
            "/etc/ssh/sshd_config",
            "~/.bashrc",
            "a_b.tar.txt",
        ],
        *["&amp;", "&#39;", "&#x1F600;", "\\n", "C:\\new\\table"],
        *["https://example.org/red-house?a=1&b=%20#c", "www.example.de/a_(b)", "example.com/a"],
        *["https://ja.wikipedia.org/wiki/東京", "a.b+c@example.co.jp", "<a@example.org>"],
        *["👍🏽", "👨\u200d👩\u200d👧", "🇩🇪", "1\ufe0f\u20e3", "❤\ufe0f"],
    ],
)
def test_span_is_matched_whole(span):
    assert list_spans(f"See {span} now") == [span]
    assert list_spans(f"See ({span}).") == [span]


@pytest.mark.parametrize(
    "text",
    [
        "100% sure, 10%off, 5 % more",
        "It costs $5, or US$m 3.",
        "a < b and c > d",
        "R&D; AT&T & more",
        "2 * 3 * 4 = 2*3*4, f*** that",
        "At 12:30 @home, e.g. in the U.S. [sic] (really)",
        "雨が降っている。",
        "He left--and then -- well --so-- he came back.",
        "Yes/no/maybe, and/or 1/2/2020, at 5 km / h",
        "A 5%-a-year rise",
        "I don`t know why he isn`t here.",
        "``Hello,'' he said, and then ``bye''.",
        "He said `hello' and then `bye'.",
        "If x<y then we stop, but if z>0 we go.",
        "<Please read this first>",
        "<<we are going home>>",
    ],
)
def test_prose_has_no_spans(text):
    assert list_spans(text) == []


def test_address_ends_before_japanese_text():
    text = "詳細はhttps://example.org/aを見て、a@example.orgまで。"
    assert list_spans(text) == ["https://example.org/a", "a@example.org"]


def test_emphasis_and_links_protect_only_delimiters():
    text = "*one* **two `*c*`** [three](https://a.org/b)"
    assert list_spans(text) == ["*", "*", "**", "`*c*`", "**", "[", "](https://a.org/b)"]


@pytest.mark.parametrize("span", ["%s", "%-5.2f", "%lld", "%@", "%#@n@", "{}", "{:>8}", "%H:%M"])
def test_positional_placeholders(span):
    assert has_positional_placeholder(span)


@pytest.mark.parametrize("span", ["%%", "%PATH%", "%1$s", "%1", "%(n)s", "{0}", "{n}", "<%= a %>"])
def test_named_and_numbered_placeholders_are_not_positional(span):
    assert not has_positional_placeholder(span)
    assert preserves_spans(f"a {span} b %d", f"%d c {span} d")


@pytest.mark.parametrize(
    ("translation", "is_preserved", "is_same"),
    [
        ("{n} x %s y %d", True, True),
        ("%d x %s y {n}", False, True),
        ("%s x %d", False, False),
        ("%s %d {n} {n}", False, False),
        ("%s %d {n} {extra}", True, False),
    ],
)
def test_span_checks(translation, is_preserved, is_same):
    assert preserves_spans("%s a %d b {n}", translation) == is_preserved
    assert has_same_spans("%s a %d b {n}", translation) == is_same


def test_letters_inside_spans_are_not_translatable():
    assert not is_translatable("%s: <br/> https://example.org 12")
    assert is_translatable("%s files")
