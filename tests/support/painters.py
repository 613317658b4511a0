"""Methods that need no model."""

from support.pictures import noise

from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.filters import blur
from geodesic_style.pipeline.core import Pipeline
from geodesic_style.pipeline.stages import Layer, Stage


def invert(frame, *_):
    return 1 - frame.picture


def scribble(frame, *_):
    return noise(*frame.picture.shape, seed=frame.index)


def brush(frame, *_):
    """As the real ones do, it stretches each picture's tones, and lays strokes anew each time."""
    picture = frame.picture
    stretched = 0.5 + 0.15 * (picture - picture.mean()) / (picture.std() + 0.01)
    return stretched + 0.6 * (blur(scribble(frame), 0.9) - 0.5)


def layer(paint, *place):
    paint.models, paint.pointwise = (), False
    return Layer(paint, *place)


def pipeline(painter, **controls):
    return Pipeline([Stage([layer(painter)])], Controls(**controls))
