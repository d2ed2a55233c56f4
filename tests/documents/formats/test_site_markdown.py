"""Site generators' Markdown, and MDX. In these inputs, all text but `keep` is prose."""

import tomllib

import pytest
from documents.translators import list_model_inputs, translate_document

from antiphon.errors import AntiphonError


def replace_word(sentences):
    assert not any("keep" in sentence for sentence in sentences)
    return [sentence.replace("Word", "Wort") for sentence in sentences]


MARKDOWN = [
    "import Keep from '@keep/Keep';\nimport {\n  keep\n} from 'keep'\n\nWord.\n",
    "export const keep = 'keep';\n\nimport duties on Word.\n",
    '!!! keep "Word"\n\n    Word.\n\n    ??? keep\n        Word.\n\n    ```\n    keep\n    ```\n',
    '=== "Word"\n\n    Word.\n\n=== "Word"\n    Word.\n\nWord.\n\n    keep\n',
    "Word\n: Word.\n\n: Word.\n",
    '--8<-- "keep/a"\n\n--8<--\nkeep/a\nkeep/b\n--8<--\n\nWord.\n{: .keep }\n',
    "{{< keep >}}\nWord.\n{{< /keep >}}\n\n{% if keep %}\nWord.\n{% endif %}\n",
    '{{< figure src="keep"\n  caption="Word" >}}\n',
    "{{< highlight go >}}\nkeep\n\nkeep\n{{< /highlight >}}\nWord.\n",
    "| Word |\n|---|\n{% if keep %}\n| Word |\n",
    ":::tip Word\nWord.\n:::\n\n::: keep.keep\n",
    '```\n!!! note "keep"\nimport keep from "keep"\n```\nWord.\n',
    '---\ntitle: Word # keep\nslug: keep\ndescription: "Word"\nmenu:\n  title: keep\n---\nWord.\n',
    '![Word](keep "Word") [Word](keep "Word")\n',
]
MDX = [
    "import keep from 'keep'\nexport default keep\n\n# Word {keep} {#keep}\n",
    '<Keep a={() => b > "}"}\n  title="Word">\n  <A>\n     Word.\n\n     - Word\n  </A>\n</Keep>\n',
    'Word <Keep a="keep" label="Word">*Word*</Keep> {keep.a}{keep} <code>keep</code>\n',
    "<A>\n    ```js\n    keep {\n    ```\n\n    Word `keep {` $keep_{a}$\n</A>\n",
    "{/* keep's\n\nkeep */}\n\n<p>Word</p>\n\n> <A>\n> Word \\{\n> </A>\n",
]


@pytest.mark.parametrize(
    ("format", "text"), [*(("md", text) for text in MARKDOWN), *(("mdx", text) for text in MDX)]
)
def test_only_prose_is_translated(format, text):
    assert translate_document(text, format, replace_word) == text.replace("Word", "Wort")
    assert translate_document(text, format, list) == text


def test_inline_components_are_tags_of_one_sentence():
    text = "Press <Key name={a} /> or\n<Link to='b'>read this</Link> now."
    assert list_model_inputs(text, "mdx") == ["Press <x1/> or <g2>read this</g2> now."]


@pytest.mark.parametrize(
    ("format", "text", "output", "expected"),
    [
        ("mdx", "Hi", "a {b} < c {", "a \\{b\\} \\< c \\{"),
        ("md", "---\ntitle: Hi\n---\n", "a: b", '---\ntitle: "a: b"\n---\n'),
        ("md", "---\ntitle: Hi\n---\n", "No", '---\ntitle: "No"\n---\n'),
        ("md", "---\nsummary: >-\n  Hi\n  you\na: b\n---\n", "c", '---\nsummary: "c"\na: b\n---\n'),
        ("md", '!!! note "Hi"\n', 'a "b"', '!!! note "a ”b”"\n'),
        ("md", "![Hi](u)", "a] *b*", "![a\\] \\*b\\*](u)"),
        ("md", "![Hi]\n\n[hi]: u", "a", "![a][Hi]\n\n[hi]: u"),
    ],
)
def test_model_output_is_escaped(format, text, output, expected):
    assert translate_document(text, format, lambda _: [output]) == expected


def test_toml_front_matter_stays_valid():
    result = translate_document("+++\ntitle = 'Hi'\n+++\n", "md", lambda _: ['l\'a "b" \\'])
    assert tomllib.loads(result.strip("+\n")) == {"title": 'l\'a "b" \\'}


@pytest.mark.parametrize("markup", ["{a", "<A b={c>", "<A b", "<A b <C>"])
def test_unterminated_jsx_reports_line(markup):
    with pytest.raises(AntiphonError, match="line 3: this"):
        translate_document(f"Hi\n\nSee {markup}\n", "mdx")
