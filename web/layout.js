// A node with more inputs than when it was saved keeps its width, and pushes others down.
import { app } from "../../scripts/app.js";

const TITLE = 30, GAP = 10;
let saved = new Map();

const boxOf = ({ pos, size }) => [pos[0], pos[1] - TITLE, size[0], size[1] + TITLE];
const overlap = (a, b) => [0, 1].every((i) => a[i] + a[i + 2] > b[i] && b[i] + b[i + 2] > a[i]);

app.registerExtension({
  name: "GeodesicStyle.layout",
  beforeConfigureGraph({ nodes = [] }) {
    saved = new Map(nodes.filter((x) => x.pos && x.size).map((x) => [`${x.id}`, boxOf(x)]));
  },
  afterConfigureGraph() {
    const nodes = app.graph.nodes.filter((x) => saved.has(`${x.id}`) && !x.flags.collapsed);
    const pushing = new Set(nodes.filter((node) => node.type.startsWith("GeoStyle")));
    for (const node of pushing) node.size = [saved.get(`${node.id}`)[2], node.size[1]];
    nodes.sort((a, b) => a.pos[1] - b.pos[1] || a.pos[0] - b.pos[0]);
    nodes.forEach((upper, place) => {
      for (const lower of pushing.has(upper) ? nodes.slice(place + 1) : []) {
        const [was, now] = [
          [upper, lower].map((x) => saved.get(`${x.id}`)),
          [upper, lower].map(boxOf),
        ];
        if (overlap(...was) || !overlap(...now)) continue;
        lower.pos = [lower.pos[0], upper.pos[1] + upper.size[1] + TITLE + GAP];
        pushing.add(lower);
      }
    });
  },
});
