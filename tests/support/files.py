"""Picture files of the kinds that Pillow cannot write."""

import struct
import zlib
from functools import cache

import numpy as np
from PIL import ImageCms

PRIMARIES = {  # as XYZ under D50
    "sRGB": [(0.43607, 0.22249, 0.01392), (0.38515, 0.71687, 0.09708), (0.14307, 0.06061, 0.7141)],
    "P3": [(0.51512, 0.2412, -0.00105), (0.29198, 0.69225, 0.04189), (0.1571, 0.06657, 0.78407)],
    "ProPhoto": [(0.7977, 0.288, 0), (0.1352, 0.7119, 0), (0.0313, 0.0001, 0.8249)],
}


@cache  # it holds the time at which it was made
def profile(name, linear=False):
    """sRGB's profile with other primaries, and perhaps without its curve."""
    data = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())

    def place(tag):
        return struct.unpack_from(">I", data, data.index(tag) + 4)[0]

    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), PRIMARIES[name], strict=True):
        struct.pack_into(">3i", data, place(tag) + 8, *(round(v * 65536) for v in xyz))
    if linear:
        struct.pack_into(">4s4xI", data, place(b"rTRC"), b"curv", 0)
    return bytes(data)


def in_space(srgb, name, linear=False):
    """sRGB values in 0..1 as those of `profile(name, linear)`, worked out without any library."""
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    light = (light @ PRIMARIES["sRGB"] @ np.linalg.inv(PRIMARIES[name])).clip(0, 1)
    coded = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return light if linear else coded


def write_png16(path, pixels, *chunks):
    height, width = pixels.shape[:2]
    header = struct.pack(">IIBBBBB", width, height, 16, 2 if pixels.ndim == 3 else 0, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    chunks = [b"IHDR" + header, *chunks, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
