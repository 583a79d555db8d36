// A field for each option that the server's schema gives the voice's model.

import { currentVoice, givenOptions, offeredOptions } from "./derived.js";
import { element, make, show } from "./display.js";
import { amend, state, watch, watchOnly } from "./state.js";

const WIDE_CHARACTERS = 1000;

// A browser cannot point at a wrong field that is folded away.
element("options").addEventListener("invalid", () => (element("options").open = true), { capture: true });

watchOnly(
  (state) => [state.schema, currentVoice(state)?.model],
  (schema, model) => {
    const options = offeredOptions(schema, model);
    const groups = [...new Set(options.map(({ scope }) => scope))].map((scope) => {
      const fields = options.filter((option) => option.scope === scope).map(field);
      return make("fieldset", {}, make("legend", {}, `For ${scope || "every model"}`), ...fields);
    });
    element("option-fields").replaceChildren(...groups);
  },
);

watch((state) => {
  const given = Object.entries(givenOptions(state)).map(([name, value]) => `${name}: ${value}`);
  const offered = offeredOptions(state.schema, currentVoice(state)?.model).map(({ name }) => name);
  show("options-given", (given.length > 0 ? given : offered).join(", "));
  element("options-given").classList.toggle("given", given.length > 0);
});

function field(option) {
  const { scope, name, description = "", maxLength } = option;
  const input = Object.assign(control(option), { id: `option-${name}` });
  input.value = state.draft.options[scope]?.[name] ?? "";
  input.setAttribute("aria-describedby", `about-${name}`);
  input.addEventListener("input", () => {
    const { options } = state.draft;
    amend("draft", { options: { ...options, [scope]: { ...options[scope], [name]: input.value } } });
  });
  const [label, about] = [make("label", { htmlFor: input.id }, name), make("small", { id: `about-${name}` }, description)];
  return make("div", { className: maxLength > WIDE_CHARACTERS ? "field wide" : "field" }, label, input, about);
}

/** Left empty, it leaves the option to the server. */
function control({ type, enum: choices = type === "boolean" ? [true, false] : null, default: usual, minimum, maximum }) {
  const placeholder = [undefined, null, ""].includes(usual) ? "Default" : `Default: ${usual}`;
  if (choices) return make("select", {}, new Option(placeholder, ""), ...choices.map((choice) => new Option(choice)));
  if (type === "string") return make("input", { type: "text", placeholder, spellcheck: false });
  // A larger integer, such as a 64-bit seed, would be sent as another.
  const min = Math.max(minimum ?? -Infinity, Number.MIN_SAFE_INTEGER);
  const max = Math.min(maximum ?? Infinity, Number.MAX_SAFE_INTEGER);
  return make("input", { type: "number", placeholder, min, max, step: type === "integer" ? 1 : "any" });
}
