// What follows from the state. Nothing here is stored, so nothing here can go stale.

export const MAX_CHARACTERS = 5000; // all the audio is kept in memory for the download

const NOT_OF_A_KEY = /[^\w.~+/=-]/u;
// The page sets these itself, or they mean nothing for one text that is played at once.
const NOT_OFFERED = ["model", "voice", "speed", "sample_rate", "timestamps", "max_lead_seconds", "idle_ms", "stream"];
const TYPES = ["string", "number", "integer", "boolean"];

/** Empty unless it could be a key, since a header cannot hold just any character. */
export const usableKey = ({ key }) => (NOT_OF_A_KEY.test(key) ? "" : key);

export const isAllowed = ({ access, key }) => !access.needsKey || (access.key === key && !access.refused);

export function keyProblem({ access, key }) {
  if (!access.needsKey || !key) return "";
  const [wrong] = key.match(NOT_OF_A_KEY) ?? [];
  if (wrong) return `A key cannot contain ${describe(wrong)}. It has only A to Z, a to z, digits and . _ ~ + / = -`;
  return access.key === key && access.refused ? "The server does not accept this key." : "";
}

function describe(character) {
  if (/\s/.test(character)) return "a space";
  return /\p{C}/u.test(character) ? "an invisible character" : `“${character}”`;
}

export function textProblem({ draft: { text } }) {
  if (!text.trim()) return "Type something to say.";
  const limit = MAX_CHARACTERS.toLocaleString("en");
  return text.length > MAX_CHARACTERS ? `The playground speaks up to ${limit} characters. The API takes more.` : "";
}

export const canSpeak = ({ status, voices }) => status === "ok" && voices.length > 0;

/** A voice that has just been uploaded is known only by its id. */
export const chosenVoice = ({ voices, draft: { voice } }) =>
  voices.find(({ id, model }) => id === voice?.id && model === (voice.model ?? model));

/** The default stands in while the chosen voice is not served. The choice is kept, since it may come back. */
export const currentVoice = (state) => chosenVoice(state) ?? state.voices[0];

/** The fields that name the voice. Two models may have one of the same id. */
export function voiceFields(state) {
  const { id, model } = currentVoice(state) ?? {};
  const isShared = state.voices.some((other) => other.id === id && other.model !== model);
  return { model: isShared ? model : undefined, voice: id };
}

/** The options that one field can hold. `scope` is the model for its own, and "" for those of every model. */
export function offeredOptions(schema, model) {
  const own = schema.own.find(({ models }) => models.includes(model))?.properties ?? {};
  const listed = (scope, properties) =>
    Object.entries(properties).map(([name, field]) => {
      const plain = field.anyOf?.find(({ type }) => TYPES.includes(type));
      return { ...field, ...plain, scope, name };
    });
  const common = listed("", schema.common).filter(({ name }) => !NOT_OFFERED.includes(name));
  return [...listed(model, own), ...common].filter(({ type }) => TYPES.includes(type));
}

/** Those that have been given a value, in the types that the server wants. */
export function givenOptions(state) {
  const given = {};
  for (const { scope, name, type } of offeredOptions(state.schema, currentVoice(state)?.model)) {
    const typed = state.draft.options[scope]?.[name];
    if (typed) given[name] = type === "string" ? wellFormed(typed) : type === "boolean" ? typed === "true" : Number(typed);
  }
  return given;
}

/** A field that is `undefined` is left to the server. */
export const currentRequest = (state) => ({
  text: wellFormed(state.draft.text),
  ...voiceFields(state),
  speed: state.draft.speed === 1 ? undefined : state.draft.speed,
  ...givenOptions(state),
});

const wellFormed = (text) => text.replace(/\p{Surrogate}/gu, "\ufffd"); // half of a pair has no UTF-8

/** A failure is news until the server comes back, or the user changes what was sent. */
export function failureOf(state, job) {
  const { message, run, key, draft } = state[job].failure ?? {};
  return run === state.run && key === state.key && draft === state.draft ? message : "";
}
