"""Small string catalogs that cover each format's syntax."""

import json


def create_unit(text, state="translated"):
    return {"stringUnit": {"state": state, "value": text}}


def format_xcstrings(strings):
    data = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(data, ensure_ascii=False, indent=2, separators=(",", " : "))


def create_plural(one, other):
    return {"variations": {"plural": {"one": create_unit(one), "other": create_unit(other)}}}


JSON = """{
  "nav": { "save": "Save your changes", "greeting": "Welcome back, {{name}}!" },
  "item_one": "You have {{count}} message",
  "item_other": "You have {{count}} messages",
  "limit": 3,
  "days": ["First day", "Last \\"day\\"\\u2026"],
  "nested": "Open $t(nav.save) now"
}
"""
ARB = """{
  "@@locale": "en",
  "files": "{count, plural, one {# file} other {# files}}",
  "@files": {"description": "In the title bar", "placeholders": {"count": {"type": "int"}}}
}
"""
EXTENSION = """{
  "greeting": {
    "message": "Hello $USER$, open tab $1",
    "description": "A greeting",
    "placeholders": {"user": {"content": "$2", "example": "Some user"}}
  }
}
"""
YAML = """# Café menu
en:
  base: &base
    title: Your account  # In the header
    single: 'It''s done'
  page:
    <<: *base
    welcome: "Welcome back, %{name}!"
    size: 3
    order: [1, Some text]
    unit: :day
    literal: |
      First line.
      Second line.
    folded: >-
      One long
      paragraph.
    messages:
      zero: No messages
      one: You have one message
      other: You have %{count} messages
"""
ANDROID = """<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="app_name" translatable="false">Notes</string>
    <!-- A button -->
    <string name="save">Don\\'t save the file</string>
    <string name="alias">@string/save</string>
    <string name="quoted">"It's  here"</string>
    <string name="styled">Open <b>this</b> in <xliff:g id="app">Maps</xliff:g> &amp; go</string>
    <string name="html"><![CDATA[Read <i>more</i>]]></string>
    <plurals name="files">
        <item quantity="one">%d file was deleted</item>
        <item quantity="other">%d files were deleted</item>
    </plurals>
    <string-array name="sizes">
        <item>Small</item>
        <item>Large</item>
    </string-array>
</resources>
"""
STRINGS = """/* Button title */
"save" = "Save your changes"; // In the toolbar

"welcome" = "Welcome back, %@!";
delete = "Delete the file \\"here\\"?\\nIt is final\\U2026";
"""
XCSTRINGS = format_xcstrings(
    {
        "%lld files": {"localizations": {"en": create_plural("%lld file", "%lld files")}},
        "Brand": {"shouldTranslate": False},
        "Open": {"comment": "A verb", "localizations": {"fr": create_unit("Ouvrir")}},
        "Save your changes": {},
    }
)
PROPERTIES = """# Login page
login.title = Sign in to \\
    your account
login.error=The password for {0} isn''t right.
! A button
button\\ save:Save\\u00a0now
"""
FLUENT = """### A resource

-brand = Notes

# A greeting
welcome = Welcome to { -brand }, { $name }!
plain =
    First line.
    Second line.
button = Save now
    .title = Save your changes
    .accesskey = S
tabs =
    { $count ->
        [0] No tabs
        [one] One tab
       *[other] { $count } tabs
    }
deleted = You deleted { $n ->
        [one] one file
       *[other] { $n } files
    } today.
"""
CSV = 'key,en,de,fuzzy\nsave,Save your changes,,False\nopen,"Open, then close",Öffnen,False\n'

SAMPLES = {
    "json": [JSON, ARB, EXTENSION],
    "yaml": [YAML],
    "android": [ANDROID],
    "strings": [STRINGS],
    "xcstrings": [XCSTRINGS],
    "properties": [PROPERTIES],
    "fluent": [FLUENT],
    "csv": [CSV],
}
