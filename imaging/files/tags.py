"""The artist and the copyright, wherever a file keeps them, and the tags of a TIFF."""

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

DC, RDF = "http://purl.org/dc/elements/1.1/", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


class Credit(NamedTuple):
    artist: str = ""
    copyright: str = ""


TAGS = Tag.Artist, Tag.Copyright
EXIF, PNG_HEADER = b"Exif\0\0", 33  # what starts the one, and the length of the other


def directories(file: BinaryIO) -> Iterator[Mapping[int, Any]]:
    """The tags of each page of a TIFF file. EXIF data is such a file too."""
    header = file.read(8)
    header += file.read(8) if header[2:3] == b"+" else b""  # BigTIFF
    place, seen = ImageFileDirectory_v2(header).next, {0}
    while place not in seen:
        seen.add(file.seek(place))
        (tags := ImageFileDirectory_v2(header)).load(file)
        place = tags.next
        yield tags


def from_tags(tags: Mapping[int, Any]) -> Credit:
    values = (tags.get(tag, "") for tag in TAGS)
    return Credit(*(_text(x.encode("latin-1") if isinstance(x, str) else x) for x in values))


def from_exif(data: bytes) -> Credit:
    return from_tags(next(directories(io.BytesIO(data.removeprefix(EXIF))), {}))


def from_xmp(data: bytes) -> Credit:
    root = ElementTree.fromstring(data.strip(b"\0 \n"))
    artists, rights = (
        [item.text or "" for item in root.iterfind(f".//{{{DC}}}{name}//{{{RDF}}}li")]
        for name in ("creator", "rights")
    )
    return Credit("; ".join(artists), "".join(rights[:1]))  # further ones are translations


def from_iptc(data: bytes) -> Credit:
    fields = (re.search(b"\x1c\x02%c(..)(.*)" % number, data, re.DOTALL) for number in (80, 116))
    return Credit(*(_text(x[2][: int.from_bytes(x[1], "big")]) if x else "" for x in fields))


def _text(data: bytes) -> str:
    """These fields are declared ASCII. Programs put UTF-8 in them, and old ones Windows's text."""
    try:
        text = bytes(data).decode()
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return re.sub(r"[\0-\x1f]", " ", text).strip()


def as_exif(credit: Credit, dpi: tuple[float, float]) -> bytes:
    exif = Image.Exif()
    exif.update({tag: text.encode() for tag, text in zip(TAGS, credit, strict=True) if text})
    exif.update({Tag.XResolution: dpi[0], Tag.YResolution: dpi[1], Tag.ResolutionUnit: 2})
    return exif.tobytes()


def as_xmp(credit: Credit) -> bytes:
    if not any(credit):
        return b""
    artist = "<dc:creator><rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq></dc:creator>"
    rights = '<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:rights>'
    pairs = zip((artist, rights), credit, strict=True)
    fields = "".join(form.format(escape(text)) for form, text in pairs if text)
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}">'
        f'<rdf:Description rdf:about="" xmlns:dc="{DC}">{fields}</rdf:Description>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()


def write_png(file: BinaryIO, png: bytes, credit: Credit, exif: bytes) -> None:
    """`png` with the credit after its header, in each place where a program may look for it."""
    info, texts = PngImagePlugin.PngInfo(), (*credit, as_xmp(credit).decode())
    for key, text in zip(("Author", "Copyright", "XML:com.adobe.xmp"), texts, strict=True):
        if text:
            info.add_itxt(key, text)
    if any(credit):
        info.add(b"eXIf", exif.removeprefix(EXIF))
    file.write(png[:PNG_HEADER])
    for name, data, *_ in info.chunks:
        PngImagePlugin.putchunk(file, name, data)
    file.write(memoryview(png)[PNG_HEADER:])


def add_to_tiff(file: BinaryIO, credit: Credit) -> None:
    """libvips writes neither tag, so a file that it wrote gets a new directory with both."""
    if not any(credit):
        return
    file.seek(4)
    file.seek(*struct.unpack("=I", file.read(4)))
    entries = list(
        struct.iter_unpack("=HHI4s", file.read(12 * struct.unpack("=H", file.read(2))[0]))
    )
    file.write(bytes(file.seek(0, io.SEEK_END) % 2))  # everything starts at an even offset
    for tag, text in zip(TAGS, credit, strict=True):
        if text:
            data, place = text.encode() + b"\0", struct.pack("=I", file.tell())
            entries.append((tag, 2, len(data), data if len(data) <= 4 else place))
            file.write(data + bytes(len(data) % 2))
    place = struct.pack("=I", file.tell())
    rows = (struct.pack("=HHI4s", *entry) for entry in sorted(entries))
    file.write(struct.pack("=H", len(entries)) + b"".join(rows) + bytes(4))
    file.seek(4)
    file.write(place)
