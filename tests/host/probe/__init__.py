"""A node pack that the tests install beside ours, to look inside the server."""

import gc
import hashlib
import json

import psutil
import torch


def probe(inputs, outputs=()):
    def decorate(function):
        members = {
            "INPUT_TYPES": classmethod(lambda cls: {"required": inputs}),
            "RETURN_TYPES": outputs,
            "OUTPUT_NODE": not outputs,
            "FUNCTION": "run",
            "run": staticmethod(function),
        }
        name = f"Probe{function.__name__.title()}"
        NODE_CLASS_MAPPINGS[name] = type(name, (), members)

    return decorate


NODE_CLASS_MAPPINGS = {}


def digest(tensors):
    data = hashlib.sha256()
    for tensor in tensors:
        data.update(tensor.detach().float().cpu().numpy().tobytes())
    return data.hexdigest()


@probe({"nonce": ("INT", {"max": 2**31})})
def census(nonce):
    import comfy.model_management

    gc.collect()
    alive = {}
    for thing in gc.get_objects():
        kind = type(thing)
        if "geodesic" in str(kind.__module__) and kind.__name__ in ("Clip", "Decoder", "Objective"):
            alive.setdefault(kind.__name__, []).append(id(thing))
    loaded = [type(patcher.model).__name__ for patcher in comfy.model_management.loaded_models()]
    resident = psutil.Process().memory_info().rss
    return {"ui": {"census": [{"alive": alive, "loaded": loaded, "resident": resident}]}}


@probe({"guidance": ("GEOSTYLE_GUIDANCE",)}, ("GEOSTYLE_GUIDANCE",))
def move(guidance):
    """What loading onto a GPU does to weights in inference mode."""
    for model in guidance.models:
        assert next(model.double().float().parameters()).is_inference()
    return (guidance,)


@probe({"image": ("IMAGE",), "channels": ("INT",)}, ("IMAGE",))
def half(image, channels):
    return (torch.cat([image, image], dim=-1)[..., :channels].half(),)


@probe({"width": ("INT", {"max": 4096})}, ("CONDITIONING",))
def conditioning(width):
    return ([[torch.randn(1, 8, width, generator=torch.Generator()), {}]],)


@probe({"latent": ("LATENT",)})
def latent(latent):
    return {"ui": {"digest": [digest([latent["samples"]])]}}


@probe({"model": ("MODEL",), "vae": ("VAE",), "after": ("LATENT",)})
def inputs(model, vae, after):
    """Everything of a MODEL and a VAE that a patch could have changed."""
    weights = [*model.model.state_dict().values(), *vae.get_sd().values()]
    patches = (model.model_options, model.additional_models, model.wrappers, model.object_patches)
    return {"ui": {"state": [digest(weights), repr(patches)]}}


@probe({"name": ("STRING",), "arguments": ("STRING",)})
def simulate(name, arguments):
    from . import simulations

    return {"ui": {"result": [getattr(simulations, name)(**json.loads(arguments))]}}


@probe({"graph": ("STRING",)})
async def validate(graph):
    """What the queue would hold against `graph`, and the inputs that it would pass over."""
    import execution

    import nodes

    graph = json.loads(graph)
    _, error, _, by_node = await execution.validate_prompt("probe", graph, None)
    faults = [str(fault) for fault in (error, *by_node.values()) if fault]
    for each in graph.values():
        known = nodes.NODE_CLASS_MAPPINGS[each["class_type"]].INPUT_TYPES().values()
        names = (name.partition(".")[0] for name in each["inputs"])  # a growing input has parts
        faults += [name for name in names if not any(name in group for group in known)]
    return {"ui": {"faults": faults}}
