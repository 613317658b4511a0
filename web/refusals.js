// A refusal shows its reason at once. ComfyUI would blame every input that was checked with it.
import { app } from "../../scripts/app.js";
import { api } from "../../scripts/api.js";
import { tell } from "./parts.js";

const NAMED = /^\w+ - (\w+): (.*)$/s; // ComfyUI's input, and then the pack's input and reason

const titleOf = (id, kind) => app.graph.getNodeById(id)?.title ?? kind;

function explain(faults) {
  for (const [id, fault] of Object.entries(faults ?? {})) {
    if (!fault.class_type?.startsWith("GeoStyle")) continue;
    fault.errors = fault.errors.filter((error) => {
      const [, input, reason] = error.details.match(NAMED) ?? [];
      if (!input) return true;
      if (input !== error.extra_info.input_name) return false;
      error.details = reason;
      tell(`${titleOf(id, fault.class_type)}: ${input}`, reason);
      return true;
    });
  }
}

app.registerExtension({
  name: "GeodesicStyle.refusals",
  setup() {
    const queuePrompt = api.queuePrompt;
    api.queuePrompt = async function (...given) {
      try {
        const reply = await queuePrompt.apply(this, given);
        explain(reply.node_errors);
        return reply;
      } catch (error) {
        explain(error.response?.node_errors);
        throw error;
      }
    };
    api.addEventListener("execution_error", ({ detail }) => {
      if (!detail.node_type?.startsWith("GeoStyle")) return;
      tell(titleOf(detail.node_id, detail.node_type), detail.exception_message);
    });
  },
});
