"""Run a workflow on every picture in a folder, through a running ComfyUI's HTTP API.

It needs only `requests`, which ComfyUI's Python has. Results that exist are kept, so the same
command resumes.
"""

import argparse
import io
import json
import sys
import time
from pathlib import Path
from typing import Any

import requests

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")
Graph = dict[str, Any]


class JobError(Exception):
    pass


def call(method: str, url: str, **options: Any) -> requests.Response:
    reply = requests.request(method, url, timeout=120, **options)
    if not reply.ok:
        raise JobError(f"{reply.status_code} {reply.text}")
    return reply


def queue(server: str, graph: Graph, node: str, picture: Path) -> str:
    """Upload `picture`, and queue `graph` with it in the place of `node`. Returns the job's id."""
    files = {"image": (f"queued{picture.suffix}", picture.read_bytes())}
    stored = call(
        "POST", f"{server}/upload/image", files=files, data={"subfolder": "queued"}
    ).json()
    kind = "LoadImage" if graph[node]["class_type"] == "LoadImage" else "GeoStyleLoadPicture"
    load = {"class_type": kind, "inputs": {"image": f"queued/{stored['name']}"}}
    reply = call("POST", f"{server}/prompt", json={"prompt": graph | {node: load}}).json()
    if reply["node_errors"]:  # the queue takes a job if any output can run, such as a preview
        raise JobError(json.dumps(reply["node_errors"], ensure_ascii=False))
    return str(reply["prompt_id"])


def fetch(server: str, job: str) -> bytes:
    """Wait for `job`, and return the picture that it saved."""
    while any(
        job == each[1] for jobs in call("GET", f"{server}/queue").json().values() for each in jobs
    ):
        time.sleep(0.5)
    record = call("GET", f"{server}/history/{job}").json().get(job)
    if record is None:
        raise JobError("it was taken out of the queue")
    if record["status"]["status_str"] != "success":
        event, details = record["status"]["messages"][-1]
        raise JobError(details.get("exception_message", event).strip())
    images = [image for output in record["outputs"].values() for image in output.get("images", [])]
    saved = next(image for image in images if image["type"] == "output")
    return call("GET", f"{server}/view", params=saved).content


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflow", type=Path, help="in API format, with one Save Image node")
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--node", default="1", help="the id of the photo's node, default 1")
    parser.add_argument("--server", default="http://127.0.0.1:8188")
    arguments = parser.parse_args()
    server, graph = arguments.server.rstrip("/"), json.loads(arguments.workflow.read_bytes())
    if "nodes" in graph:
        parser.error("that is an editor workflow: save it with Export (API)")
    kinds = {number: each["class_type"] for number, each in graph.items()}
    if kinds.get(arguments.node) not in ("GeoStyleLoadPicture", "LoadImage", "GeoStyleExample"):
        parser.error(f"node {arguments.node} is no Load Picture or Load Image: give --node")
    if list(kinds.values()).count("SaveImage") != 1:
        parser.error("the workflow must have one Save Image node")

    arguments.out.mkdir(parents=True, exist_ok=True)
    failures = 0
    for picture in sorted(arguments.folder.iterdir()):
        target = arguments.out / f"{picture.name}.png"
        if picture.suffix.lower() not in SUFFIXES or picture.name[0] == "." or target.exists():
            continue
        try:
            partial = target.with_suffix(".partial")
            partial.write_bytes(fetch(server, queue(server, graph, arguments.node, picture)))
            print(partial.replace(target))
        except JobError as error:
            print(f"{picture.name} failed: {error}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, json.JSONDecodeError) as error:
        sys.exit(f"queue_folder: {error}")
