from pathlib import Path

from geodesic_style.backbones.clip import load_clip
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.fagstyle.guidance import text_guidance
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.fagstyle.restyle import restyler
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.files import read_picture, write_picture
from geodesic_style.imaging.references import Reference
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import load_scin

photo, vgg = read_picture(Path("photo.jpg")), load_vgg()

style = [Reference(read_picture(Path("painting.jpg")))]
draft = stylizer(style, load_scin(), vgg)(photo)
write_picture(refiner(style, vgg)(draft, originals=photo), Path("painted.png"))

guidance = text_guidance("Ukiyo-e", load_clip(), vgg)
paint = restyler(guidance, load_prior(), Sampling(seed=1), Controls(keep_colours=0.5))
write_picture(paint(photo), Path("print.png"))
