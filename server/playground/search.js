// Finds voices by their names, models and languages.

const languageNames = new Map();

/** The language's name in English, and in itself. A model may use a tag that the browser does not know. */
function namesOf(language) {
  if (!languageNames.has(language)) {
    const tag = language.replaceAll("_", "-");
    const nameIn = (locale) => new Intl.DisplayNames(locale, { type: "language", languageDisplay: "standard" }).of(tag);
    try {
      languageNames.set(language, [nameIn("en"), nameIn(tag)]);
    } catch {
      languageNames.set(language, [language]);
    }
  }
  return languageNames.get(language);
}

export const languageName = ({ language }) => namesOf(language)[0];

const wordsOf = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** Those in which each word of the query begins a word. A language's code comes first: `de` is German before Denis. */
export function search(voices, query) {
  const wanted = wordsOf(query);
  if (wanted.length === 0) return voices;
  const found = voices.filter(({ id, name, model, language }) => {
    const words = wordsOf([id, name, model, language, ...namesOf(language)].join(" "));
    return wanted.every((start) => words.some((word) => word.startsWith(start)));
  });
  const rank = ({ id, language }) => 2 * (id === query.trim()) + wanted.includes(wordsOf(language)[0]);
  return found.sort((a, b) => rank(b) - rank(a));
}
