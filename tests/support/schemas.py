"""What a saved workflow depends on, from ComfyUI's /object_info."""

WIDGETS = ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")


def interface(schema):
    """Widgets and sockets in the order that the editor gives them, and the outputs."""
    groups = [(group, schema["input_order"].get(group, [])) for group in ("required", "optional")]
    inputs = [(name, *schema["input"][group][name]) for group, names in groups for name in names]
    return {
        "widgets": [[n, kind, more.get("default")] for n, kind, more in inputs if kind in WIDGETS],
        "sockets": [[name, kind] for name, kind, _ in inputs if kind not in WIDGETS],
        "required": schema["input_order"].get("required", []),
        "outputs": schema["output"],
    }
