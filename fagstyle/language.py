"""Refusing prompts in other languages, and in other tools' syntax.

Most prompts name a medium, and other languages' words for those are known. For the rest, spelling
cannot tell a loan word or a name from a foreign word, but CLIP often can: it takes words that it
does not understand for text in their language. Doubtful prompts pass. These checks are made when a
prompt is read and not when a spec is made, so that a look opens whatever its prompt says.
"""

import re
import unicodedata
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..backbones.clip import Clip, is_one_token
from ..backbones.emphasis import plain, spans_of
from ..runtime.errors import InputError
from .art_words import is_foreign_art_word

OTHER_SYNTAX = re.compile(
    r"""<\w[^<>\s]*>|<\w+:[^<>]*>  # <lora:ink:0.8>, <ink-style>
    |\b(?i:embedding|lora):[^\s,)]+
    |\[[^\[\]]*(?:\|[^\[\]]*|:\s*\d*\.\d+|:[^\[\]]*:\s*\d+)\]  # [oil|ink], [oil:ink:0.5]
    |(?<![A-Z]\ )\bBREAK\b(?!\ [A-Z]{2})
    |(?<!\S)--(?:ar|v|s|q|no|style|stylize|chaos|niji|seed|sref)(?!\S)
    |\w+::[-\d.]*  # ink::2
    |\b__\w[\w/-]*__|\{\{[^{}]*\}\}  # __wildcard__, {{ink}}""",
    re.VERBOSE,
)
WORD = re.compile(r"[^\W\d_]+")
LONGEST_NAME = 13  # letters; a longer word with a capital may be a German noun
TEMPLATES = ("{}", "in the style of {}", "{} wikipedia")
# The mean embeddings of these two are the ends of a scale. No prompt is looked up in them.
FOREIGN = (
    "Wandmalerei, farbige Abbildung, malowanie pędzlem, ładny obrazek, dibujos para colorear, "
    "lienzo pintado, tableau coloré, dipinto su tela, desenhos para colorir, kleurplaat, "
    "målarbild, värityskuva, színes rajzok, barevný obrázek, renkli resim, hình vẽ đẹp, "
    "gambar berwarna, desene colorate"
)
AT_HOME_IN_ENGLISH = (
    "Olga Boznańska, Władysław Ślewiński, Gierymski, Ernst Ludwig Kirchner, Francisco de Zurbarán, "
    "Eugène Delacroix, Boccioni, Jacob van Ruisdael, Eero Järnefelt, Mihály Munkácsy, "
    "František Kupka, Şeker Ahmed Paşa, Bùi Xuân Phái, Grigorescu, Vrubel, Peder Krøyer, "
    "Žmuidzinavičius, repoussé, marouflage, maki-e, pentimento, costumbrismo, tableau vivant, "
    "mise en scène, di sotto in sù, Die Brücke, Gesamtkunstwerk, rangoli, art informel, "
    "Neue Wilde, Les Nabis, Wiener Secession, portrat, abstact art, ilustration, acrilic, grafitti"
)
FOREIGN_PHRASE, FOREIGN_WORD = 0.65, 0.75  # a word alone is more often a term of art
_ends: WeakKeyDictionary[Clip, tuple[Tensor, Tensor]] = WeakKeyDictionary()


def require_readable(clip: Clip, text: str, name: str = "prompt") -> None:
    if syntax := OTHER_SYNTAX.search(text):
        raise InputError(
            f"the {name} holds {syntax[0]!r}, which is another tool's syntax and means nothing to "
            "CLIP: describe the look in words, and stress them as in (gouache:1.4)"
        )
    words = unicodedata.normalize("NFC", plain(spans_of(text)))
    limit = FOREIGN_PHRASE if len(words.split()) > 1 else FOREIGN_WORD
    names_art = any(map(is_foreign_art_word, WORD.findall(words)))
    if _mostly_rare(words) and (names_art or _foreignness(clip, words) > limit):
        raise InputError(
            f"CLIP cannot read {words.strip()[:40]!r}: write the {name} in English. If it is a "
            "name or a term of art, say in English what it is"
        )


def _mostly_rare(text: str) -> bool:
    """Tell whether most letters, names aside, are in words that are not English to CLIP."""

    def rare_letters(word: str) -> int:
        if is_foreign_art_word(word):
            return len(word)
        is_name = word[0].isupper() and len(word) <= LONGEST_NAME
        return 0 if is_name else -len(word) if is_one_token(word) else len(word)

    return sum(map(rare_letters, WORD.findall(text.lower() if text.isupper() else text))) > 0


@torch.no_grad()
def _foreignness(clip: Clip, text: str) -> float:
    """Place `text` on the line from names, loan words and typos (0) to other languages (1)."""

    def embed(*texts: str) -> Tensor:
        return clip.embed_ensemble(TEMPLATES, *texts).float().cpu()

    if clip not in _ends:
        _ends[clip] = embed(*AT_HOME_IN_ENGLISH.split(", ")), embed(*FOREIGN.split(", "))
    home, foreign = _ends[clip]
    return float((embed(text) - home) @ (foreign - home) / (foreign - home).square().sum())
