// The voice: a field that names it, and searches the list of them while it is open.

import { chosenVoice, currentVoice } from "./derived.js";
import { element, make, set, show } from "./display.js";
import { languageName, search } from "./search.js";
import { amend, state, update, watch, watchOnly } from "./state.js";

const [field, list] = ["voice", "voice-list"].map(element);
let found = [];

const isSame = (a, b) => a?.id === b?.id && a?.model === b?.model;
const open = () => state.search || update({ search: { query: "", marked: currentVoice(state) } });
const close = () => update({ search: null });
/** The mark is a voice and not a place, so that it stays put when the list changes under it. */
const markedIndex = () => Math.max(0, found.findIndex((voice) => isSame(voice, state.search.marked)));

function choose({ id, model }) {
  amend("draft", { voice: { id, model } });
  close();
}

field.addEventListener("click", open);
field.addEventListener("blur", close);
field.addEventListener("beforeinput", () => state.search || field.select()); // typing replaces the name
field.addEventListener("input", () => update({ search: { query: field.value } }));
field.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && !state.search) open();
  else if (!state.search || event.isComposing) return;
  else if (step) amend("search", { marked: found.at((markedIndex() + step) % found.length) });
  else if (event.key === "Escape") close();
  else if (event.key !== "Enter") return;
  else if (found.length > 0) choose(found[markedIndex()]);
  event.preventDefault();
});
element("voice-popup").addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus

watchOnly(
  ({ voices, search }) => [voices, search?.query],
  (voices, query) => {
    found = query === undefined ? [] : search(voices, query);
    list.replaceChildren(...found.map(row));
    show("voice-count", found.length > 0 ? `${found.length} of ${voices.length}` : "No voice matches");
  },
);

watchOnly(
  ({ voices, search }) => [voices, search],
  (_, search) => {
    set("voice-popup", { hidden: !search });
    field.setAttribute("aria-expanded", Boolean(search));
    const marked = search && list.children[markedIndex()];
    for (const option of list.children) option.setAttribute("aria-selected", option === marked);
    field.setAttribute("aria-activedescendant", marked?.id ?? "");
    marked?.scrollIntoView({ block: "nearest" });
  },
);

watch((state) => {
  const [voice, wanted] = [currentVoice(state), state.draft.voice];
  set("voice", { value: state.search?.query ?? voice?.name ?? "", disabled: !voice });
  if (!voice) show("voice-about", state.status === "ok" ? "The server lists no voice yet." : "");
  else if (!wanted || chosenVoice(state)) show("voice-about", about(voice));
  else show("voice-about", `${wanted.id} is not served now, so this voice stands in.`, { bad: true });
});

function about(voice) {
  const { id, name, model, installed } = voice;
  const facts = new Set([name, languageName(voice), id, model, installed === false ? "fetched at first use" : name]);
  return [...facts].slice(1).join(" · ");
}

function row(voice, index) {
  const option = make("li", { id: `voice-${index}`, onclick: () => choose(voice) }, voice.name, make("small", {}, about(voice)));
  option.setAttribute("role", "option");
  return option;
}
