"""Time workflows in API format on a running ComfyUI: first, and again with other seeds."""

import argparse
import json
import time
from pathlib import Path

from queue_folder import Graph, call


def seconds(server: str, graph: Graph) -> float:
    """Run `graph`, and return the time that the server spent on it."""
    job = call("POST", f"{server}/prompt", json={"prompt": graph}).json()["prompt_id"]
    while not (record := call("GET", f"{server}/history/{job}").json().get(job)):
        time.sleep(0.2)
    (_, start), *_, (event, end) = record["status"]["messages"]
    if event != "execution_success":
        raise SystemExit(end.get("exception_message", event))
    return float(end["timestamp"] - start["timestamp"]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflows", nargs="+", type=Path)
    parser.add_argument("--server", default="http://127.0.0.1:8188")
    arguments = parser.parse_args()
    for path in arguments.workflows:
        first = seconds(arguments.server, graph := json.loads(path.read_bytes()))
        for node in graph.values():
            if isinstance(node["inputs"].get("seed"), int):
                node["inputs"]["seed"] += 2
        again = seconds(arguments.server, graph)
        print(f"{path.stem}: {first:.3g} s, and {again / first:.2f} of that with other seeds")


if __name__ == "__main__":
    main()
