"""Apple's MPS has no float64 and no uneven adaptive pooling. No such device is needed to see
that neither is asked of the tensors that would be on it."""

from dataclasses import replace

import torch
from support.pictures import left_half, painting, photo
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from geodesic_style.fagstyle.guidance import Guidance, text_guidance
from geodesic_style.fagstyle.restyle import restyle
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.fagstyle.windows import Surface, Windows
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.references import Reference
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.stylize import stylizer


class Watch(TorchDispatchMode):
    """Follows everything that is computed from the models' weights."""

    def __init__(self, *models):
        super().__init__()
        self.on_device = WeakIdKeyDictionary({p: 1 for m in models for p in m.parameters()})
        self.seen, self.unsupported = 0, set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        inputs, outputs = (list(filter(torch.is_tensor, tree_leaves(x))) for x in (args, result))
        if any(tensor in self.on_device for tensor in inputs):
            self.seen += 1
            self.on_device.update(WeakIdKeyDictionary(dict.fromkeys(outputs, 1)))
            if "adaptive" in str(operation) or torch.float64 in [t.dtype for t in inputs + outputs]:
                self.unsupported.add(str(operation))
        return result


def test_no_method_asks_for_what_mps_lacks(clip, vgg, prior, scin):
    picture, style = photo(70, 90), [Reference(painting(), scale=0.25)]
    controls = Controls(stroke_size=4, mask=left_half(70, 90))
    words, *others = text_guidance("Mosaic", clip, vgg).losses
    guidance = Guidance((replace(words, windows=Windows(2, 2, surface=Surface())), *others))
    with Watch(clip, vgg, prior, scin) as watch:
        stylizer(style, scin, vgg, 0.5, controls)(picture)
        refiner(style, vgg, 0.01, controls=controls)(picture)
        restyle(picture, guidance.plus_style(style, vgg), prior, Sampling(steps=2, working_size=64))
    assert watch.seen > 1000
    assert watch.unsupported == set()
