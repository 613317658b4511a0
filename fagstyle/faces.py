"""Where people's faces are, as CLIP sees it. A stroke that suits a wall disfigures a mouth."""

from torch import Tensor

from ..backbones.clip import SIDE, Clip
from ..imaging.filters import blur
from ..imaging.sizes import resize, size_of, with_mean_side
from .windows import Windows, coverage, cut

FACES = ("a person's face", "a woman's face", "a man's face", "a child's face")
OTHERS = (
    *("clothing", "a hand", "an object", "an animal", "a building", "food", "plants", "lettering"),
    *("a landscape", "the sky", "a texture", "a plain wall", "a blurry background", "darkness"),
)
MAP_SIDE = 64
ACROSS = 5, 7  # fewer windows cannot place a face, and more see only parts of one
LEAST_FACE = 32  # pixels; a small picture has no use for many windows
LOGIT_SCALE = 100  # as CLIP was trained


def face_map(clip: Clip, picture: Tensor, across: int = Windows.across) -> Tensor:
    """[1, 3, H, W] in 0..1 -> [1, 1, H, W], near 1 on a face and near 0 far from any."""
    size = with_mean_side(size_of(picture), MAP_SIDE)
    least, most = ACROSS
    across = min(max(across, least), most, max(1, min(size_of(picture)) // LEAST_FACE))
    squares = Windows(across).grid(size)
    texts = clip.embed_texts([f"a photo of {subject}" for subject in (*FACES, *OTHERS)])
    windows = clip.embed_pictures(cut(picture, squares, SIDE, laid_out_for=size))
    is_face = (LOGIT_SCALE * windows @ texts.T).softmax(1)[:, : len(FACES)].sum(1).cpu()
    # A place is on a face only if most of the windows that hold it show one.
    votes = coverage(squares, size, is_face) / coverage(squares, size)
    likely = blur(((votes - 0.48) / 0.37).clamp(0, 1)[None, None], 1.5)
    return resize(likely.to(picture), size_of(picture), "bilinear")
