from collections import Counter

import lxml.html
import pytest
from documents.translators import (
    create_random_translator,
    create_scripted_translator,
    list_model_inputs,
    translate_document,
)

from antiphon.errors import AntiphonError

PAGE = """<!DOCTYPE html>
<HTML lang=en><head><meta charset='ISO-8859-1'><title>A page</title>
<style>p > b { color: red }</style><script>if (a < b) say("<p>Hello</p>")</script></head>
<body><nav><a href="/?a=1&b=2">Home</a> | <a href=/us>About us</a></nav>
<p class=x>Press <kbd>Ctrl</kbd> to see <a href="u" title="A hint">the <em>whole</em>
   list</a><!-- why -->, <img src=a alt="A cat"> or <svg><title>Keep</title></svg> this.
<p translate=no>Keep this<p>Say <span lang=fr>bonjour</span> to <b class="notranslate">Acme</b>.
<pre>keep <b>this</b></pre><ul><li>One line<br>Next line that<br/>goes on<li>Last</ul>
<div translate="no">Keep <p translate="yes">Change</p></div><textarea>Keep</textarea>
</body></HTML>"""


def count_elements(page):
    return Counter(
        (str(e.tag), *((name, name in ("alt", "title") or value) for name, value in e.items()))
        for e in lxml.html.fromstring(page).iter()
    )


def test_sentence_is_translated_whole_and_escaped_once():
    text = "<!--x--><p>See <b>all</b> items &amp; more</p>"
    assert list_model_inputs(text, "html") == ["See <g1>all</g1> items & more"]
    assert translate_document(text, "html") == "<!--x--><p>SEE <b>ALL</b> ITEMS &amp; MORE</p>"


def test_extracts_only_prose():
    assert list_model_inputs(PAGE, "html") == [
        "A page",
        "Home",
        "About us",
        "Press <x1/> to see <g2>the <g3>whole</g3> list</g2><x4/>, <x5/> or <x6/> this.",
        "A hint",
        "A cat",
        "Say <x1/> to <x2/>.",
        "One line",
        "Next line that<x1/>goes on",
        "Last",
        "Change",
    ]


def test_identity_translation_changes_only_declarations():
    expected = PAGE.replace("lang=en", 'lang="de"').replace("ISO-8859-1", "UTF-8")
    assert translate_document(PAGE, "html", list) == expected


@pytest.mark.parametrize("seed", range(20))
def test_random_translation_preserves_elements(seed):
    result = translate_document(
        PAGE, "html", create_random_translator(seed, preserves_spans=seed < 10)
    )
    assert count_elements(result) == count_elements(translate_document(PAGE, "html", list))


def test_model_output_is_escaped():
    output = "<script>alert(1)</script> &amp; <!--"
    page = lxml.html.fromstring(
        translate_document("<p>Hello</p>", "html", create_scripted_translator(output))
    )
    assert (page.text, len(page)) == (output, 0)


@pytest.mark.parametrize("text", ["a < b & c", "<b>one <i>two</b> three</i> four", "<![x]>hi</a>"])
def test_malformed_fragment_round_trips(text):
    assert translate_document(text, "html", list) == text
    result = lxml.html.fromstring(translate_document(text, "html")).text_content()
    assert result == lxml.html.fromstring(text).text_content().upper()


def test_adds_charset_and_direction():
    result = translate_document(
        "<html><head></head><p>Hi</p></html>",
        "html",
        create_scripted_translator("مرحبا"),
        ("en", "ar"),
    )
    assert result == '<html dir="rtl"><head><meta charset="utf-8"/></head><p>مرحبا</p></html>'


@pytest.mark.parametrize("markup", ['<a href="x>Text', "<!-- Text", "<script>Text"])
def test_unterminated_markup_reports_line(markup):
    with pytest.raises(AntiphonError, match=r"line 2: .* unterminated"):
        translate_document(f"<p>Fine</p>\n{markup}", "html")


@pytest.mark.parametrize("space", ["&nbsp;", "&#160;"])
def test_nbsp_keeps_source_spelling(space):
    assert translate_document(f"<p>a{space}b</p>", "html") == f"<p>A{space}B</p>"


def test_updates_lang_of_translated_element():
    page = '<p><span lang=EN-US>Hi</span> <i lang="fr">toi</i> <code lang="en">x</code>'
    assert translate_document(page, "html") == page.replace("lang=EN-US>Hi", 'lang="de">HI')


def test_word_break_opportunity_does_not_split_word():
    inputs = list_model_inputs("<p>The govern<wbr>ment is here.</p>", "html")
    assert inputs == ["The government<x1/> is here."]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<img alt='A cat' src=cat.png>", "<img alt='A CAT' src=cat.png>"),
        ('<button aria-label="Close">×</button>', '<button aria-label="CLOSE">×</button>'),
        ("<div title=Help>Go</div>", '<div title="HELP">GO</div>'),
        ('<p>See <a title="Q &amp; a">it</a></p>', '<p>SEE <a title="Q &amp; A">IT</a></p>'),
        ('<textarea placeholder="Say">hi</textarea>', '<textarea placeholder="SAY">hi</textarea>'),
        ('<input type="submit" name="op" value="Send">',) * 2,
        ('<input type="submit" value="Send">', '<input type="submit" value="SEND">'),
        ('<meta name="description" content="Us">', '<meta name="description" content="US">'),
        ('<input type="hidden" value="keep"><meta name="viewport" content="keep">', None),
        ('<img translate="no" alt="keep"><div translate="no"><img alt="keep"></div>', None),
        ('<img alt="cat.png" title="{{ keep }}"><link rel="stylesheet" title="keep">', None),
    ],
)
def test_prose_attributes_are_translated(page, expected):
    assert translate_document(page, "html") == (expected or page)


@pytest.mark.parametrize("quote", ['"', "'", ""])
def test_attribute_translation_is_escaped(quote):
    output = "a\" b='c' <d> &amp;"
    result = translate_document(f"<img alt={quote}Hi{quote}>", "html", lambda _: [output])
    assert lxml.html.fromstring(result).items() == [("alt", output)]


def test_template_language_and_unknown_inner_language_are_kept():
    page = '<html lang="{{ locale }}"><p>1 <a lang="bh">2</a></p></html>'
    assert translate_document(page, "html") == page
