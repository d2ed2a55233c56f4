"""The seed corpus: small valid inputs that cover each format's syntax."""

NBEST = [
    "0 ||| a b ||| LM= -1.5 TM= -2 -3e-2 ||| -4\n0 ||| a ||| b ||| LM= 1 TM= 2 3 ||| 0.5\n",
    "0 ||| a ||| 0-0 1-1 ||| WordScores= -1 -2 ||| F0= -1 F1=2 ||| -1\n2 |||  ||| 1 2 ||| 0\n",
    "0 ||| a ||| lm: -1 d: 0 1 tm.0= 3 ||| -1 ||| 0-1=0 ||| 0-0\r\n",
]
WEIGHTS = ["LM= 0.5\nTM= 1 -2\n", "# tuned\n[weight]\nLM = 1\nF0 0.25\n[other]\nx\n", "0.1 0.2\n"]
ARPA = [
    "note\n\\data\\\nngram 1=5\nngram 2=3\nngram 3=1\n\n\\1-grams:\n-1\t<unk>\n-99\t<s>\t-0.3\n"
    "-0.5\t</s>\n-0.6\ta\t-0.3\n-7e-1\t\\<s>\t0\n\n\\2-grams:\n-0.4\t<s> a\t-0.1\n-0.4\ta </s>\n"
    "-inf\ta a\n\n\\3-grams:\n-0.2\t<s> a </s>\n\n\\end\\\n",
    "\\data\\\nngram 1=3\n\\1-grams:\n0 <s>\n-1 </s>\n-.5 b\n\\end\\\n",
]
SGML = [
    '<srcset setid="a">\n<doc docid="d" sysid="ref">\n<p><seg id="1">A &amp; b < c</seg>\n'
    "<SEG id=2>two\nlines</SEG><seg id='3'/></p></doc>\n"
    '<doc docid="d" sysid="other"><seg id="1">again</seg></doc></srcset>\n'
]
PLACEHOLDERS = [
    "ka %1$s mi {n} to ${x} su %(name)d ne {{a}} %% $HOME %L1",
    'ka <b class="x">mi <i>to</i></b><br/>su &amp; <!--c--> `ne` ho\\n',
    "KA MI https://example.org/a_(b) TO me@example.org 👍🏽 雨",
    "ka **mi %d** [to](http://a.io). Su {n, plural, one {# ne} other {# ho}} {% if %} %dpx",
]
RECIPES = [
    'base = "umd"\n[training]\nshape = {width = 32, heads = 2}\npreset = "unset"\n'
    '[text]\nkind = "classic"\nsegmenters = {ja = "mecab"}\n'
    "[experiments]\nbeams = [1, 2]\nensemble_sizes = [1]\n[cleaning]\nskip = ['ratio']\n",
    "--set models.left_to_right=4\ntraining.preset=tiny\ndata.weights=[1, 2.5]",
]

_PO = (
    'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'
    '#, c-format\nmsgctxt "menu"\nmsgid "&Open %s\\n"\nmsgstr ""\n\n'
    '#, python-brace-format\nmsgid "One <b>file</b>"\nmsgid_plural "{n} files"\n'
    'msgstr[0] "Eine"\nmsgstr[1] ""\n\n#~ msgid "old"\n#~ msgstr "alt"\n'
)
_XLIFF = [
    '<?xml version="1.0"?><xliff version="1.2"><file source-language="en" target-language="de">'
    '<body><group><trans-unit id="1"><source>See <g id="1">all</g><x id="2"/> &amp; more.</source>'
    '</trans-unit><trans-unit id="2"><source>Hi</source><seg-source><mrk mtype="seg">Hi</mrk>'
    '</seg-source><target state="new">x</target></trans-unit></group></body></file></xliff>',
    '<xliff version="2.0" srcLang="en"><file><unit id="1"><segment><source>A <pc id="1">b</pc>'
    '<ph id="2"/><![CDATA[c]]></source><target/></segment></unit></file></xliff>',
]
CORPORA = {
    "csv": ['Title\nid,en,de,dnt\n1,"A, ""b""",Hund,no\n2,"two\nlines",zwei,yes\n', "a;b\nc;d\n"],
    "tsv": ['en\tde\n"a ""b"""\tc\n\nd\te\n', "a ||| b\nc ||| d\n"],
    "json": [
        '{"translation": {"en": "a", "de": "b\\u00e4"}, "id": 1}\n{"en": null}\n',
        '[\n{"id": 1, "rows": [{"source": "a", "target": "b"}]},\n["a", "b"]]\n',
    ],
    "xml": [
        '<tmx><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>a<ph>x</ph></seg></tuv>'
        '<tuv xml:lang="de-DE"><seg>b</seg></tuv></tu></body></tmx>',
        '<dataset><doc id="d"><src lang="en"><p><seg id="1">a</seg></p></src>'
        '<ref lang="de" translator="A"><p><seg id="1">b</seg></p></ref></doc></dataset>',
        *_XLIFF,
    ],
    "po": [_PO],
}
ICU = [
    "It''s '{a}' {n, plural, offset:1 =0 {none} one {# file} "
    "other {{g, select, f {#} other {{b}}}}}",
    "The {n, selectordinal, one {#st} other {#th}} of {m, plural, =1 {one} other {{m, number}}}",
]
DOCUMENTS = {
    "text": ["Title\n=====\n\n- It rained. We\n  left.\n> 1. A\tquote   here\n\n    code()\n"],
    "markdown": [
        "---\na: b\n---\n# Head *em*\n\n> - [x] See [all](u 't') `c` ![i](p) $m$[^1]  \n>   on\n\n"
        "| a | b |\n|---|---|\n| ~~c~~ | <b>d</b> &amp; \\* |\n\n[^1]: Note\n\n<div>\nIn\n</div>\n",
        '---\ntitle: "A"\nsummary: >\n  b\n---\nimport A from "a";\n\n!!! note "Hi"\n\n    Text\n\n'
        'Term\n: Means\n\n{{< x title="Hi" >}}\n![a][]\n{% code %}\nc\n{% endcode %}\n',
    ],
    "mdx": [
        'export const a = {b: "}"}\n\n<Tabs a={1}>\n  <Tab label="One">\n    See <A b="c">*it*</A> '
        "{d} \\{ `{`<br/>\n\n    ```js\n    {\n    ```\n  </Tab>\n</Tabs>\n\n{/* c */}\n:::tip Hi\n"
    ],
    "webvtt": [
        "WEBVTT\nLanguage: en\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:1\n<v A>I &amp; <c.x>we"
        "</c>\n<00:01.500>left\n\n00:00:02.000 --> 00:00:03.000\n<ruby>a<rt>b</rt></ruby> then.\n"
    ],
    "ass": [
        "[Script Info]\n[Events]\nFormat: Start, End, Style, Text\nDialogue: 0:00:01.00,0:00:02.00,"
        "A,{\\an8}It {\\i1}rained{\\i0},\\Nand\\hwe\nDialogue: 0:00:02.00,0:00:03.00,A,left.\n"
    ],
    "html": [
        '<!doctype html><html lang="en"><meta charset="latin1"><title>T</title><!--x--><p>See '
        '<a href="u">all <b>of</a> it</b><br>&amp; <code>c</code><img alt="i">.<script>1<2</script>'
        '<ruby>a<rt>b</rt></ruby><p translate="no">k<pre> p\n q</pre><textarea>t</textarea>'
    ],
    "po": [_PO],
    "xliff": _XLIFF,
    "srt": [
        "1\n00:00:01,000 --> 00:00:02,000\n- <i>It rained\nand</i>\n\n"
        "2\n00:00:02,100 --> 00:00:03,000 X1:1\n{\\an8}we left. ♪\n"
    ],
}
