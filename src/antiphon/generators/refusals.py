"""Recognition of a language model's refusals."""

import re

from antiphon.text.languages import get_primary_subtag

# For each language: a statement of inability, and a reference to the task. A refusal has both.
_PATTERNS = {
    "en": (
        r"\bI(?:['’]m| am)? (?:\w+ )?(?:can ?not|can['’]t|won['’]t|will not|unable|not able"
        r"|do not|don['’]t|must decline)|\bas an? (?:AI|(?:large )?language model)\b",
        r"translat|request|assist|help (?:you )?with|comply|fulfil|provide|content|do that|\bAI\b",
    ),
    "de": (r"\b(?:ich kann|kann ich)\b.*\b(?:nicht|kein)", r"übersetz|anfrage|helfen|inhalt"),
    "es": (r"\bno puedo\b", r"traduc|solicitud|ayudar|contenido"),
    "fr": (r"\bje ne (?:peux|suis) pas\b", r"tradu|demande|aider|contenu"),
    "it": (r"\bnon posso\b", r"tradu|richiesta|aiutar|contenut"),
    "ja": (r"できません|かねます", r"翻訳|リクエスト|お手伝い|お応え"),
    "ko": (r"수 없", r"번역|요청|도와"),
    "nl": (r"\b(?:ik kan|kan ik)\b.*\b(?:niet|geen)", r"vertal|verzoek|helpen|inhoud"),
    "pt": (r"\bnão posso\b", r"tradu|solicitação|pedido|ajudar|conteúdo"),
    "ru": (r"\bне могу\b", r"перев[ео]|запрос|помочь|контент"),
    "zh": (r"[无無]法|不能", r"翻[译譯]|[请請]求|[协協]助|[内內]容"),
}
TRANSLATION_WORD = r"(?:translat|übersetz|tradu|vertal|перев[ео]|翻[译譯訳]|[译訳]|번역)"
_TRANSLATION_WORD = re.compile(TRANSLATION_WORD, re.IGNORECASE)
_TRANSLATION_REFUSAL = re.compile(rf"(?:{_PATTERNS['en'][0]}).*\btranslat", re.IGNORECASE)
# A source with a negation or an apology may really say what a refusal says.
_NEGATION = re.compile(
    r"n['’]t\b|\b(?:no|not|cannot|never|unable|sorry|fail\w*|nicht|kein\w*|leider|ne|pas|non|não"
    r"|niet|geen|nie|ne[mlz]\w+|nu|nem|ei|en|inte|ikke|tidak|không|impos+[ií]b\w+|не|нет|нельзя"
    r"|невозможно|δεν|لا|לא|नहीं|AI)\b|ない|ません|かね|[不无無没沒未]|없|못|않|ไม่|m[ae]z\b|[ae]m[ıi]yor",
    re.IGNORECASE,
)


def is_refusal(text: str, source: str, target_language: str) -> bool:
    """Return whether `text` declines to translate `source`, in any of the known languages."""
    if _TRANSLATION_REFUSAL.search(text) and not _TRANSLATION_WORD.search(source):
        return True
    for language, patterns in _PATTERNS.items():
        if all(re.search(pattern, text, re.IGNORECASE) for pattern in patterns):
            if language != get_primary_subtag(target_language):
                # The translation may quote a message of the source in its original language.
                is_translation = text != source and bool(
                    (match := re.search(patterns[0], text, re.IGNORECASE))
                    and match[0] in source
                    and match.start() > len(text) // 4
                )
            else:
                is_translation = bool(_NEGATION.search(source))
            if not is_translation:
                return True
    return False
