"""Other languages' words for drawing, painting, picture, print, colour, light and style.

Those that English has borrowed, such as "aquarelle" and "croquis", are left out.
"""

import re

# Patterns that are searched for in each word. Neighbouring languages share them.
STEMS = {
    "German": "zeichn|malerei|gemälde|farb(e|ig)|schnitt|stich$|skizze|druck$|stift$|kreide$"
    "|tusche|licht$|bild$|pinsel|radierung|stimmung|^stil$",
    "Dutch": "tekening|schilderij|verf$|kleur|houtsnede|schets",
    "Scandinavian": "te(ck|g)n(ing|ad|es)|målning|maleri|färg|far[vg]er$|snitt?$|akvarel",
    "Finnish": "piir[ru]|maalaus|kuva$|väri",
    "Polish": "rysun|obraz|szkic|malarst|malowan|ryt$|kolor|zdjęci|świat[eł]|akwarel"
    "|witraż|^stylu$",
    "Czech and Slovak": "kresb|ma[lľ]b[ay]|barv[ay]|obráz",
    "Croatian": "crtež|slika",
    "Hungarian": "rajz|festmény|színe|metszet",
    "Romanian": "^desene?$|pictură|culor",
    "Turkish": "çizim|^resi?mi?$|boya$|kalem",
    "Indonesian": "lukisan|gambar$|warna|sketsa",
    "Vietnamese": "^(tranh|vẽ|màu)$",
    "Spanish": "dibuj|pintura|pintad|lápiz|óleo|acuarel|grabad|boceto|colores|estilo"
    "|pincel|paisaje",
    "Portuguese": "desenh|lápis|aquarela|gravura|retrato|paisagem|fotogra|mosaico",
    "French": "^dessin|peinture|couleur|pinceau|fusain|vitrail|esquisse",
    "Italian": "disegn|pittura|dipint|acquerell|schizz|pennell[aio]|^colori$|matita|incisione"
    "|carboncin|ritratt|paesagg",
}
_ANY = re.compile("|".join(STEMS.values()), re.IGNORECASE)


def is_foreign_art_word(word: str) -> bool:
    return bool(_ANY.search(word))
