// Uploads: looks, and pictures that a browser cannot show as they are.
import { app } from "../../scripts/app.js";
import { api } from "../../scripts/api.js";
import { after, chooseFile, setWidget, tell, unsaved, widgetOf } from "./parts.js";

const TAKING_LOOKS = ["GeoStyleApplyLook", "GeoStyleVideo"];
const lookIn = (event) => [...event.dataTransfer?.files ?? []].find((x) => /\.look$/i.test(x.name));

async function uploadLook(node, file) {
  const body = new FormData();
  body.append("image", file, file.name.replace(/\.look$/i, ".look"));
  body.append("type", "output");
  body.append("subfolder", "looks");
  const reply = await api.fetchApi("/upload/image", { method: "POST", body });
  if (reply.ok) setWidget(node, "name", (await reply.json()).name);
  else tell(`${file.name} was not uploaded`, reply.statusText);
}

/** A look that is dropped on no node that takes one gets an Apply Look of its own. */
function dropLook(event) {
  const file = lookIn(event);
  if (!file) return;
  event.preventDefault();
  const { graph } = app.canvas;
  const place = app.canvas.convertEventToCanvasOffset(event);
  let node = graph.getNodeOnPos(...place);
  if (!TAKING_LOOKS.includes(node?.comfyClass)) {
    graph.add(node = globalThis.LiteGraph.createNode(TAKING_LOOKS[0]));
    node.pos = place;
  }
  app.dragOverNode = null;
  uploadLook(node, file);
}

/** The mask editor replaces `image` with its own copy, so `source` remembers the user's file. */
function followPicture(node) {
  const [image, source] = ["image", "source"].map((name) => widgetOf(node, name));
  const masked = () => /(^|\/)clipspace-/.test(image.value);
  node.widgets.push(...node.widgets.splice(node.widgets.indexOf(source), 1)); // after `upload`
  source.hidden = source.options.hidden = true;
  source.serializeValue = () => masked() ? source.value : "";
  const chosen = async () => {
    if (masked()) return;
    const name = source.value = image.value;
    const reply = await api.fetchApi("/geodesic_style/viewable", { method: "POST", body: name });
    const view = reply.ok ? await reply.text() : name;
    if (view !== name && image.value === name) setWidget(node, "image", view);
  };
  after(image, "callback", chosen);
  after(node, "onConfigure", () => setTimeout(chosen));
  setTimeout(chosen);
  widgetOf(node, "upload").callback = () =>
    chooseFile("image/*,.tif,.tiff", (file) => node.pasteFiles([file]));
}

app.registerExtension({
  name: "GeodesicStyle.uploads",
  setup() {
    document.addEventListener("drop", dropLook, { capture: true });
  },
  nodeCreated(node) {
    if (node.comfyClass === "GeoStyleLoadPicture") followPicture(node);
    if (TAKING_LOOKS.includes(node.comfyClass)) {
      const upload = () => chooseFile(".look", (file) => uploadLook(node, file));
      unsaved(node.addWidget("button", "upload a look", null, upload));
    }
  },
});
