from geodesic_style.backbones.texture import style_texture, texture_of
from geodesic_style.imaging.references import Reference
from geodesic_style.imaging.sizes import mean_side, size_of
from geodesic_style.scin_transfer.losses import style_loss


def style_left(vgg, result, picture, painting, stroke_size=1):
    """The paper's style loss of `result`, as a share of the photo's own."""
    side = mean_side(size_of(picture)) * stroke_size
    target = style_texture(vgg, [Reference(painting)], 0, side, 5)
    after, before = (style_loss(texture_of(vgg, x, None, 5), target) for x in (result, picture))
    return float(after / before)
