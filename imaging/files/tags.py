"""A picture's credits in EXIF, XMP, IPTC and PNG text, and the tags of a TIFF."""

import io
import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from PIL import Image, PngImagePlugin
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
}


class Credit(NamedTuple):
    artist: str = ""
    copyright: str = ""
    caption: str = ""
    title: str = ""
    credit_line: str = ""
    usage_terms: str = ""


SEQ = "<rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq>"
ALT = '<rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt>'
# Where each standard keeps the fields of `Credit`, in their order and as far as it has them.
XMP = {"dc:creator": SEQ, "dc:rights": ALT, "dc:description": ALT, "dc:title": ALT}
XMP |= {"photoshop:Credit": "{}", "xmpRights:UsageTerms": ALT}
IPTC, PNG = (80, 116, 120, 5, 110), ("Author", "Copyright", "Description", "Title")
TAGS = Tag.Artist, Tag.Copyright
MAX_TEXT = 8000  # characters a field; a JPEG holds 64 KB of XMP
EXIF, PNG_HEADER = b"Exif\0\0", 33  # the prefix of EXIF data, and the length of a PNG's header


def directories(file: BinaryIO) -> Iterator[Mapping[int, Any]]:
    """Yield the tags of each page of a TIFF file. EXIF data is such a file too."""
    header = file.read(8)
    header += file.read(8) if header[2:3] == b"+" else b""  # BigTIFF
    place, seen = ImageFileDirectory_v2(header).next, {0}
    while place not in seen:
        seen.add(file.seek(place))
        (tags := ImageFileDirectory_v2(header)).load(file)
        place = tags.next
        yield tags


def exif_tags(data: bytes) -> Mapping[int, Any]:
    return next(directories(io.BytesIO(data.removeprefix(EXIF))), {})


def from_tags(tags: Mapping[int, Any]) -> Credit:
    values = (tags.get(tag, "") for tag in (*TAGS, Tag.ImageDescription))
    texts = (_text(x.encode("latin-1") if isinstance(x, str) else x) for x in values)
    # Scientific programs describe a TIFF's layout where others put a caption.
    return Credit(*("" if text.startswith(("{", "<?xml", "ImageJ=")) else text for text in texts))


def from_xmp(data: bytes) -> Credit:
    root, texts = ElementTree.fromstring(data.strip(b"\0 \n")), []
    for name, form in XMP.items():
        prefix, field = name.split(":")
        key = f"{{{NAMESPACES[prefix]}}}{field}"  # a plain field is an element or an attribute
        found = [text for item in root.iter(key) for text in item.itertext() if text.strip()]
        found += [item.attrib[key] for item in root.iter() if key in item.attrib]
        texts.append("; ".join(found if form == SEQ else found[:1]))  # others are translations
    return Credit(*texts)


def from_iptc(data: bytes) -> Credit:
    fields = (re.search(b"\x1c\x02%c(..)(.*)" % number, data, re.DOTALL) for number in IPTC)
    return Credit(*(_text(x[2][: int.from_bytes(x[1], "big")]) if x else "" for x in fields))


def from_png(texts: Mapping[str, str]) -> Credit:
    return Credit(*(_text(texts.get(key, "").encode()) for key in PNG))


def _text(data: bytes) -> str:
    """Decode a field that is declared ASCII, but holds UTF-8 or, in old files, Windows-1252."""
    try:
        text = bytes(data).decode()
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return re.sub(r"[\0-\x1f]", " ", text).strip()


def as_exif(credit: Credit, dpi: tuple[float, float]) -> bytes:
    exif = Image.Exif()
    exif.update({tag: text.encode() for tag, text in zip(TAGS, credit, strict=False) if text})
    exif.update({Tag.XResolution: dpi[0], Tag.YResolution: dpi[1], Tag.ResolutionUnit: 2})
    return exif.tobytes()


def as_xmp(credit: Credit) -> bytes:
    if not any(credit):
        return b""
    pairs = zip(XMP.items(), (escape(text[:MAX_TEXT]) for text in credit), strict=True)
    fields = "".join(f"<{name}>{form.format(x)}</{name}>" for (name, form), x in pairs if x)
    names = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in NAMESPACES.items())
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {names}>'
        f'<rdf:Description rdf:about="">{fields}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


def write_png(
    file: BinaryIO, png: bytes, credit: Credit, exif: bytes, more: Mapping[str, str]
) -> None:
    """Write `png` with the credit and `more` texts after its header."""
    info, texts = PngImagePlugin.PngInfo(), (as_xmp(credit).decode(), *credit)
    for key, text in zip(("XML:com.adobe.xmp", *PNG), texts, strict=False):
        if text:
            info.add_itxt(key, text)
    for key, text in more.items():
        info.add_text(key, text)
    if any(credit):
        info.add(b"eXIf", exif.removeprefix(EXIF))
    file.write(png[:PNG_HEADER])
    for name, data, *_ in info.chunks:
        PngImagePlugin.putchunk(file, name, data)
    file.write(memoryview(png)[PNG_HEADER:])


def add_to_tiff(file: BinaryIO, credit: Credit) -> None:
    """Append a directory that adds the Artist and Copyright tags, which libvips cannot write."""
    if not any(credit):
        return
    file.seek(4)
    file.seek(*struct.unpack("=I", file.read(4)))
    entries = list(
        struct.iter_unpack("=HHI4s", file.read(12 * struct.unpack("=H", file.read(2))[0]))
    )
    file.write(bytes(file.seek(0, io.SEEK_END) % 2))  # everything starts at an even offset
    for tag, text in zip(TAGS, credit, strict=False):
        if text:
            data, place = text.encode() + b"\0", struct.pack("=I", file.tell())
            entries.append((tag, 2, len(data), data if len(data) <= 4 else place))
            file.write(data + bytes(len(data) % 2))
    place = struct.pack("=I", file.tell())
    rows = (struct.pack("=HHI4s", *entry) for entry in sorted(entries))
    file.write(struct.pack("=H", len(entries)) + b"".join(rows) + bytes(4))
    file.seek(4)
    file.write(place)
