"""A real ComfyUI on loopback, and a client for it."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import requests
import torch
import websocket

from geodesic_style.imaging.examples import FOLDER
from geodesic_style.imaging.files import read_picture

from . import RELEASES, ROOT

COMFYUI = (ROOT / os.environ.get("COMFYUI_DIR", ".host/ComfyUI")).resolve()
PATIENCE = 600  # seconds; only a hang takes this long


def workflow(name):
    """A template, or else the workflow of that name that 0.2.0 had."""
    path = ROOT / f"workflows/api/{name}.json"
    path = path if path.exists() else RELEASES / f"0.2.0/workflows/{name}.json"
    return json.loads(path.read_text(encoding="utf-8"))


def node(class_type, **inputs):
    return {"class_type": class_type, "inputs": inputs}


def inputs_of(graph, class_type):
    (found,) = (each["inputs"] for each in graph.values() if each["class_type"] == class_type)
    return found


def example_file(graph, number="1"):
    """The pack's own copy of what a Load Picture node opens."""
    return FOLDER / graph[number]["inputs"]["image"].removeprefix("geodesic-")


def scale_example(graph, width, height):
    """Put an Image Scale between the example picture, node 1, and everything that it feeds."""
    scale = {"upscale_method": "area", "width": width, "height": height, "crop": "center"}
    graph["example"], graph["1"] = graph["1"], node("ImageScale", image=["example", 0], **scale)


def small_text_graph(name="text_full", **sampler):
    """The workflow with few steps and windows, and without the slow plot of the surface."""
    graph = workflow(name)
    graph.pop("14", None)
    inputs_of(graph, "GeoStyleSWCCrop").update(across=2, per_step=2)
    inputs_of(graph, "GeoStyleGuidedSampler").update({"steps": 2, "working_size": 64, **sampler})
    return graph


def small_image_graph(name="image_quick", **controls):
    """The workflow with strokes so large that it paints at 128 px."""
    graph = workflow(name)
    scale_example(graph, 128, 96)
    # It truncates as Preview Image does, so that the two can be compared.
    graph["4"] = node("SaveImage", images=graph["4"]["inputs"]["images"], filename_prefix="small")
    settings = {"keep_colours": 0, "stroke_size": 4, "frames": "independent"} | controls
    graph["controls"] = node("GeoStyleControls", **settings)
    inputs_of(graph, "GeoStyleSCINStylizer")["controls"] = ["controls", 0]
    return graph


class Failed(Exception):
    pass


class Host:
    def __init__(self, port, folder):
        self.address, self.folder = f"127.0.0.1:{port}", folder
        self.http = requests.Session()
        self.http.trust_env = False

    def get(self, path):
        return self.http.get(f"http://{self.address}{path}", timeout=PATIENCE)

    def post(self, path, body):
        return self.http.post(f"http://{self.address}{path}", json=body, timeout=PATIENCE)

    def run(self, graph, on_message=lambda message: None, **extra_data):
        """Queue `graph` and return its outputs by node. Previews are passed on as bytes."""
        url = f"ws://{self.address}/ws?clientId=tests"
        events = websocket.create_connection(url, PATIENCE, http_no_proxy=["127.0.0.1"])
        try:
            job = {"prompt": graph, "client_id": "tests", "extra_data": extra_data}
            reply = self.post("/prompt", job).json()
            if reply.get("error") or reply["node_errors"]:
                raise Failed(reply)
            while True:
                message = events.recv()
                on_message(message := json.loads(message) if isinstance(message, str) else message)
                if isinstance(message, dict) and message["data"] == {
                    "node": None,
                    "prompt_id": reply["prompt_id"],
                }:
                    break
        finally:
            events.close()
        record = self.get(f"/history/{reply['prompt_id']}").json()[reply["prompt_id"]]
        if record["status"]["status_str"] != "success":
            kind, details = record["status"]["messages"][-1]
            trace = "".join(details.get("traceback", []))
            raise Failed(f"{kind}: {details.get('exception_message')}\n{trace}")
        return record["outputs"]

    def picture(self, output, index=0):
        file = output["images"][index]
        return read_picture(self.folder / file["type"] / file["subfolder"] / file["filename"])

    def census(self):
        """What the probe pack sees inside the server."""
        return self.run({"1": node("ProbeCensus", nonce=time.time_ns() % 2**31)})["1"]["census"][0]

    def simulate(self, name, on_message=lambda message: None, **arguments):
        """The result of a function in tests/host/probe/simulations.py, run inside the server."""
        call = node("ProbeSimulate", name=name, arguments=json.dumps(arguments))
        return self.run({"1": call}, on_message)["1"]["result"][0]

    def free(self):
        self.post("/free", {"unload_models": True, "free_memory": True})
        self.census()  # the server frees between prompts


@contextmanager
def serving(folder: Path, python=sys.executable, options=()):
    """Run ComfyUI with its packs, models and outputs under `folder`."""
    assert (COMFYUI / "main.py").exists(), f"no ComfyUI in {COMFYUI}: `make test` fetches one"
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = Host(port := free.getsockname()[1], folder)
    command = [python, "main.py", "--disable-api-nodes", "--listen", "127.0.0.1"]
    command += [f"--port={port}", f"--base-directory={folder}", "--database-url=sqlite:///:memory:"]
    command += [
        "--preview-method=auto",
        *options,
        *([] if torch.cuda.is_available() else ["--cpu"]),
    ]
    with (log := folder / "server.log").open("w") as file:
        server = subprocess.Popen(command, cwd=COMFYUI, stdout=file, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + PATIENCE
        while "To see the GUI" not in log.read_text(errors="replace"):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.3)
        yield host
    finally:
        server.kill()
        server.wait()
