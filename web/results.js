// Results: a button that downloads, a divider between photo and result, and an audition's cells.
import { app } from "../../scripts/app.js";
import { api } from "../../scripts/api.js";
import {
  after,
  element,
  onResult,
  pictureArea,
  setWidget,
  unsaved,
  urlOf,
  widgetOf,
} from "./parts.js";

const FILLING = "position:absolute; inset:0; width:100%; height:100%; object-fit:contain;";
const SAVING = ["SavePicture", "SaveLook", "Grade", "Video", "VideoFrame"].map((x) =>
  `GeoStyle${x}`
);

function addDownload(node) {
  let files = [];
  const download = () => {
    for (const file of files) {
      element("a", "", { href: urlOf(file), download: file.filename }).click();
    }
  };
  const button = unsaved(node.addWidget("button", "download", null, download));
  return (output) => {
    files = output.files ?? output.images ?? [];
    button.label = files.length === 1 ? `download ${files[0].filename}` : "download";
    button.disabled = button.options.disabled = !files.length;
  };
}

function addDivider(node) {
  const [result, photo] = ["result", "photo"].map((alt) =>
    element("img", FILLING, { alt, draggable: false })
  );
  const line = element("div", "position:absolute; top:0; bottom:0; border-left:2px solid white");
  const area = pictureArea(node, "divider", result, photo, line);
  const place = (share) => {
    photo.style.clipPath = `inset(0 ${100 - 100 * share}% 0 0)`;
    result.style.clipPath = `inset(0 0 0 ${100 * share}%)`;
    line.style.left = `${100 * share}%`;
  };
  const drag = (event) => {
    if (event.buttons !== 1 || !photo.getAttribute("src")) return;
    event.stopPropagation();
    area.setPointerCapture(event.pointerId);
    const box = area.getBoundingClientRect();
    place(Math.min(1, Math.max(0, (event.clientX - box.left) / box.width)));
  };
  area.onpointerdown = drag;
  area.onpointermove = (event) => area.hasPointerCapture(event.pointerId) && drag(event);
  area.ondblclick = () => result.src && globalThis.open(result.src);
  return ({ images, before }) => {
    for (const [picture, files] of [[result, images], [photo, before]]) {
      picture.style.visibility = files ? "" : "hidden";
      if (files) picture.src = urlOf(files[0]);
      else picture.removeAttribute("src");
    }
    line.style.visibility = photo.style.visibility;
    area.title = before ? "Drag to compare with the photo. Double-click to open." : "";
    area.style.cursor = before ? "ew-resize" : "";
    place(0);
  };
}

function addCells(node) {
  const sheet = element("div", "position:absolute; inset:0; margin:auto; display:grid");
  const area = pictureArea(node, "cells", sheet);
  const picture = new Image();
  const fit = () => {
    const scale = Math.min(area.clientWidth / picture.width, area.clientHeight / picture.height);
    sheet.style.width = `${picture.width * scale}px`;
    sheet.style.height = `${picture.height * scale}px`;
  };
  const mark = () =>
    [...sheet.children].forEach((cell, place) => {
      cell.style.borderColor = place + 1 === widgetOf(node, "cell").value
        ? "#fdd663"
        : "transparent";
    });
  const cellAt = (place) =>
    element("button", "background:none; border:3px solid; cursor:pointer; padding:0", {
      ariaLabel: `cell ${place + 1}`,
      onpointerdown: (event) => event.stopPropagation(),
      onclick: () => setWidget(node, "cell", place + 1),
    });
  new ResizeObserver(picture.onload = fit).observe(area);
  after(widgetOf(node, "cell"), "callback", mark);
  return ({ images, cells }) => {
    if (!cells) return;
    picture.src = urlOf(images[0]);
    sheet.style.background = `url("${picture.src}") 0 0 / 100% 100%`;
    sheet.style.gridTemplateColumns = `repeat(${cells[0].columns}, 1fr)`;
    sheet.replaceChildren(...Array.from({ length: cells[0].count }, (_, place) => cellAt(place)));
    mark();
  };
}

/** The editor drops a result that comes before the queue's reply, as a cached one can. */
function showEarlyResults() {
  const queuePrompt = api.queuePrompt;
  api.queuePrompt = async function (...given) {
    const graph = app.graph, early = [];
    const keep = ({ detail }) => early.push(detail);
    api.addEventListener("executed", keep);
    const reply = await queuePrompt.apply(this, given)
      .finally(() => api.removeEventListener("executed", keep));
    for (const { node, output, prompt_id: job } of early) {
      if (output && job === reply.prompt_id) graph.getNodeById(node)?.showResult?.(output);
    }
    return reply;
  };
}

app.registerExtension({
  name: "GeodesicStyle.results",
  setup: showEarlyResults,
  nodeCreated(node) {
    const kind = node.comfyClass;
    const parts = [
      SAVING.includes(kind) && addDownload,
      ["GeoStyleSavePicture", "GeoStyleVideoFrame"].includes(kind) && addDivider,
      kind === "GeoStyleChooseLook" && addCells,
    ].filter(Boolean).map((add) => add(node));
    if (!parts.length) return;
    onResult(node, (output) => parts.forEach((show) => show(output)));
    node.showResult({});
  },
  onNodeOutputsUpdated(outputs) {
    for (const [id, output] of Object.entries(outputs)) {
      app.graph.getNodeById(id)?.showResult?.(output);
    }
  },
});
