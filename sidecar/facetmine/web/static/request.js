// "Copy this request": the search on screen as a shell command, and how long it took.

import { urlOf } from "./api.js";
import { html, setChildren } from "./dom.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl({ path, body }) {
  const head = `curl ${quoted(urlOf(path))} -H 'Content-Type: application/json'`;
  return `${head} -d ${quoted(JSON.stringify(body, null, 2))}`;
}

/** Browsers lend the clipboard only to HTTPS and localhost, so the text is shown as well. */
export async function copyRequest(dialog, request) {
  const [command, outcome] = [dialog.querySelector("pre"), dialog.querySelector("[role=status]")];
  command.textContent = curl(request);
  dialog.showModal();
  try {
    await navigator.clipboard.writeText(command.textContent);
    outcome.textContent = "Copied to the clipboard, without your credentials.";
  } catch {
    getSelection().selectAllChildren(command);
    outcome.textContent = "The command is selected: copy it with your keyboard.";
  }
}

export function showTimings(list, reply) {
  const stages = [...(reply?.headers.get("Server-Timing") ?? "").matchAll(/([\w-]+);dur=([\d.]+)/g)];
  const timings = reply && [
    ["engine", reply.json.took],
    ...stages.map(([, name, ms]) => [name, Number(ms)]).filter(([, ms]) => ms > 0),
    ["round trip", reply.elapsed],
  ];
  const item = ([name, ms]) =>
    html("li", {}, `${name} `, html("b", {}, `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`));
  setChildren(list, timings?.map(item));
}
