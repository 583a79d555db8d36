// The request as code that saves it to speech.wav. The key comes from the environment, never from the page.

import { address } from "./address.js";

const shellString = (text) => `'${text.replaceAll("'", "'\\''")}'`;
// JSON's strings and numbers are Python's too.
const pythonLiteral = (value) => (value === true ? "True" : value === false ? "False" : JSON.stringify(value));

export function curl({ text, ...options }, needsKey) {
  const body = JSON.stringify({ input: text, ...options, response_format: "wav", stream: false });
  const key = needsKey ? ` --header "Authorization: Bearer $EVENVOX_API_KEY"` : "";
  return `curl ${shellString(address("v1/audio/speech"))} \\
  --fail --output speech.wav \\
  --header 'Content-Type: application/json'${key} \\
  --data ${shellString(body)}`;
}

export function python({ text, ...options }, needsKey) {
  const keywords = Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `, ${name}=${pythonLiteral(value)}`);
  const [imports, key] = needsKey ? ["import os\n\n", ', os.environ["EVENVOX_API_KEY"]'] : ["", ""];
  return `${imports}from evenvox.clients import Client

text = ${pythonLiteral(text)}
with Client(${pythonLiteral(address("").slice(0, -1))}${key}) as client:
    client.speak(text${keywords.join("")}).save("speech.wav")`;
}
