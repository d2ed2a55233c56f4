"""Telling a short English interface label, such as `Save All Files`, from a name."""

from collections.abc import Sequence

# A label that starts with one of these is a command. They rarely start a name.
_COMMANDS = """
accept add adjust allow apply approve attach browse cancel change choose clear collapse configure
confirm connect continue convert copy create customize decline decrease delete deny deselect
disable discard disconnect dismiss duplicate edit enable erase exclude expand forget hide ignore
increase insert install invite leave manage move mute paste pause reconnect redo refresh reject
reload remove rename reopen replace reply resend resize restart restore resume retry revert revoke
rotate save select send show skip sort submit subscribe toggle undo uninstall unlock unmute
unsubscribe validate verify
"""
# Labels by themselves. Other languages rarely borrow them.
_SINGLE_WORDS = """
about advanced appearance back bookmarks close cut done failed find folder help history language
loading open preferences previous print privacy quit search security settings share view warning yes
"""
# These also occur in names and as loanwords, so they count only among other listed words.
_COMMON_WORDS = """
a access account action active address again all an and app application as at attachment automatic
available background block bookmark browsing by cache changes check code color column comment
connection contact content current custom data date default description details device directory
display document down download email empty enter entry error existing exit export feedback field
file filter font for forgot format forward found from full general get go group hidden home image
import in information invalid item key keyboard large last later layout learn left less level line
link list location lock log manual member menu message mode more my name network new next no not
note notification now number of off on only option other out output page password permission private
problem profile project properties read recent record report request required reset result right row
run screen selected selection server session set setup shortcut sign site size small start
started status step stop suggestion switch system tab table terms text the theme this time title to
tool toolbar try turn type unknown up update upload usage use user value version website window with
word your zoom
"""
_COMMAND_SET, _SINGLE_WORD_SET = frozenset(_COMMANDS.split()), frozenset(_SINGLE_WORDS.split())
_LISTED_WORDS = _COMMAND_SET | _SINGLE_WORD_SET | frozenset(_COMMON_WORDS.split())
# Many languages spell these as English does, as in `Home Page` or `Server Status`.
_LOANWORDS = """
app application cache code download email export feedback filter format home import information
layout link menu name option page position server setup site start status system tab test text the
time update upload version video website zoom
"""
_LOANWORD_SET = frozenset(_LOANWORDS.split())


def is_interface_label(words: Sequence[str]) -> bool:
    """Return whether the English `words`, in any case, are a command or only interface words."""
    words = [word.lower() for word in words]
    if len(words) < 2 or words[0] in _COMMAND_SET:
        return any(word in _COMMAND_SET or word in _SINGLE_WORD_SET for word in words)
    return all(not _LISTED_WORDS.isdisjoint((word, word.removesuffix("s"))) for word in words)


def is_international_word(word: str) -> bool:
    """Return whether `word` is a letter or a loanword, whose copy is often its translation."""
    return len(word) == 1 or not _LOANWORD_SET.isdisjoint(
        (word.lower(), word.lower().removesuffix("s"))
    )
