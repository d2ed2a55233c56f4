"""The output is checked with markdown-it, an independent parser."""

import re
from collections import Counter

import pytest
from documents.translators import (
    MARKUP_SYMBOLS,
    create_random_translator,
    create_scripted_translator,
    list_model_inputs,
    translate_document,
)
from markdown_it import MarkdownIt

DOCUMENT = """---
slug: keep
---

# A *fine* title

Underlined
----------

Run `make test` and read [the **short** guide](keep.md "A hint") before
you start, or [ask] at <http://a.org> or http://a.org/x_y_z.[^1]

> A quoted line that
> goes on.\\
> Next ![A cat](keep.png) line.
>
> <div>
> Inside <b>some</b> HTML
> </div>

1. Press <kbd>keep</kbd> <!-- keep --> now
   - [x] ~~Done~~ \\*here\\*

| Left | `keep` |
|------|-------:|
| a \\| b | See [this][ask] |

```
keep this
```

    keep this

:::keep
Take care.
:::

[ask]: http://a.org/keep

[^1]: A note. Two more. Even three.
"""


def render_html(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def count_tags(text):
    html = re.sub(r'(alt|title)="[^"]+"', r"\1", render_html(text)).replace("del>", "s>")
    return Counter(re.findall(r"<code.*?</code>|<[^>]*>", html, re.DOTALL))


def test_extracts_only_prose():
    assert sorted(list_model_inputs(DOCUMENT, "markdown")) == sorted(
        [
            "A <g1>fine</g1> title",
            "Underlined",
            "Run <x1/> and read <g2>the <g3>short</g3> guide</g2> before you start, "
            "or <g4>ask</g4> at <x5/> or http://a.org/x_y_z.",
            "A hint",
            "A cat",
            "A quoted line that goes on.",
            "Next <x1/> line.",
            "Inside <g1>some</g1> HTML",
            "Press <x1/> <x2/> now",
            "<g1>Done</g1> *here*",
            "Left",
            "a | b",
            "See <g1>this</g1>",
            "Take care.",
            "A note.",
            "Two more.",
            "Even three.",
        ]
    )


def test_changes_only_prose():
    assert translate_document(DOCUMENT, "markdown", list) == DOCUMENT
    result = translate_document(DOCUMENT, "markdown")
    assert result.count("keep") == DOCUMENT.count("keep")
    assert "http://a.org/x_y_z" in result
    assert count_tags(result) == count_tags(DOCUMENT)
    assert render_html(result).upper().split() == render_html(DOCUMENT).upper().split()


@pytest.mark.parametrize("seed", range(20))
def test_random_translation_preserves_structure(seed):
    result = translate_document(
        DOCUMENT, "markdown", create_random_translator(seed, preserves_spans=seed < 10)
    )
    assert count_tags(result) == count_tags(DOCUMENT)


@pytest.mark.parametrize("template", ["Hi", "# Hi", "- Hi", "Hi\n==", "|Hi|\n|-|", "Hi\n\n[x]: u"])
def test_model_output_is_escaped(template):
    for symbol in [*MARKUP_SYMBOLS[:-2], "[x]", "[x]: u"]:
        for output in (f"{symbol} a {symbol}", f"{symbol}a{symbol}"):
            escaped = MarkdownIt("zero").renderInline(output)
            result = translate_document(template, "markdown", create_scripted_translator(output))
            assert render_html(result) == render_html(template).replace("Hi", escaped), result


@pytest.mark.parametrize(
    ("text", "output", "expected"),
    [
        ("Use snake_case, 2 * 3", "Nimm snake_case, 2 * 3", "Nimm snake_case, 2 * 3"),
        ("On May 3", "3. Mai", "3\\. Mai"),
        ("A **b** c", "A<g1> b </g1>c", "A **b** c"),
        ("It is _this_ one", "それは<g1>これ</g1>です", "それは<em>これ</em>です"),
        ("See [docs][]\n\n[docs]: u", "Lies <g1>Doku</g1>", "Lies [Doku][docs]\n\n[docs]: u"),
        ("It is ~~this~~", "は<g1>「これ」</g1>", "は<del>「これ」</del>"),
        ("Hi\n---", "a | b", "a \\| b\n---"),
        ("Go [on](u)", "Los!<g1>weiter</g1>", "Los\\![weiter](u)"),
        ("`a` or `b`", "<x1/><x2/> oder", "`a` `b` oder"),
    ],
)
def test_uses_minimal_escaping(text, output, expected):
    assert translate_document(text, "markdown", create_scripted_translator(output)) == expected


def test_wrapping_keeps_margin_and_starts_no_list():
    output = "x" * 36 + " - 1. y " + "z" * 30
    result = translate_document(
        "> one and\n> two\n", "markdown", create_scripted_translator(output)
    )
    assert result == f"> {'x' * 36} - 1.\n> y {'z' * 30}\n"


def test_linked_heading_keeps_anchor():
    links = "[1](#run-make-now) [2](#end-1) [3](#own)\n"
    text = f"# Run `make`, *now*!\n\n## End\n\nEnd\n---\n\n# Own {{#own}}\n\n{links}"
    assert translate_document(text, "md") == (
        '# RUN `make`, *NOW*!<a id="run-make-now"></a>\n\n## END\n\n'
        f'END<a id="end-1"></a>\n---\n\n# OWN {{#own}}\n\n{links}'
    )
    assert translate_document(text, "md", list) == text
