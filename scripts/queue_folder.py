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


def fetch(server: str, job: str, node: str) -> tuple[bytes, str]:
    """Wait for `job`, and return the picture that its `node` saved, with its suffix."""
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
    saved = (record["outputs"][node].get("files") or record["outputs"][node]["images"])[0]
    return call("GET", f"{server}/view", params=saved).content, Path(saved["filename"]).suffix


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflow", type=Path, help="in API format, with one node that saves")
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
    savers = [x for x, kind in kinds.items() if kind in ("GeoStyleSavePicture", "SaveImage")]
    if len(savers) != 1:
        parser.error("the workflow must have one Save Picture or Save Image node")

    arguments.out.mkdir(parents=True, exist_ok=True)
    failures = 0
    for picture in sorted(arguments.folder.iterdir()):
        done = any((arguments.out / f"{picture.name}{x}").exists() for x in SUFFIXES)
        if picture.suffix.lower() not in SUFFIXES or picture.name[0] == "." or done:
            continue
        try:
            data, suffix = fetch(server, queue(server, graph, arguments.node, picture), *savers)
            (partial := arguments.out / f"{picture.name}.partial").write_bytes(data)
            print(partial.replace(partial.with_suffix(suffix)))
        except JobError as error:
            print(f"{picture.name} failed: {error}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, json.JSONDecodeError) as error:
        sys.exit(f"queue_folder: {error}")
