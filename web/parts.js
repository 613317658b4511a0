// What the pack's widgets share. ComfyUI loads every file here, so this one only exports.
import { app } from "../../scripts/app.js";
import { api } from "../../scripts/api.js";

export const urlOf = (file) => api.apiURL(`/view?${new URLSearchParams(file)}`);

export const widgetOf = (node, name) => node.widgets?.find((widget) => widget.name === name);

export function element(tag, style, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.style.cssText = style;
  made.append(...children);
  return made;
}

export function setWidget(node, name, value) {
  const widget = widgetOf(node, name);
  if (widget.options.values && !widget.options.values.includes(value)) {
    widget.options.values.push(value);
  }
  widget.value = value;
  widget.callback?.(value);
  node.setDirtyCanvas(true, true);
}

/** Keep a widget that only shows or does something out of workflows and prompts. */
export function unsaved(widget) {
  widget.serialize = widget.options.serialize = false;
  return widget;
}

/** Run `then` after whatever the method `name` of `owner` does already. */
export function after(owner, name, then) {
  const before = owner[name];
  owner[name] = function (...given) {
    const result = before?.apply(this, given);
    then(...given);
    return result;
  };
}

/** Call `show` with each result of `node`, also with the one it had when its tab was left. */
export function onResult(node, show) {
  after(node, "onExecuted", show);
  node.showResult = show;
}

/** Give `node` a picture area of its own, in place of ComfyUI's preview. */
export function pictureArea(node, name, ...children) {
  const area = element("div", "position:relative; height:100%; min-height:160px", {}, ...children);
  area.dataset.geodesic = name;
  node.hideOutputImages = true;
  node.onDrawBackground = () => {};
  unsaved(node.addDOMWidget(name, name, area, { hideOnZoom: false, getMinHeight: () => 180 }));
  return area;
}

export function chooseFile(accept, take) {
  const input = element("input", "", { type: "file", accept });
  input.onchange = () => input.files.length && take(input.files[0]);
  input.click();
}

export function tell(summary, detail) {
  app.extensionManager.toast.add({ severity: "error", summary, detail, life: 20_000 });
}
