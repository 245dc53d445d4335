// What the explorer says when a request fails, and the form that answers a 401.

import { signIn } from "./api.js";
import { html, notice } from "./dom.js";

const HEADINGS = {
  0: "The sidecar did not answer",
  400: "The search was refused",
  403: "You may not search this index",
  404: "There is no such index",
  429: "The server is busy",
};

const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));

function signInForm(retry) {
  const user = html("input", { autocomplete: "username" });
  const secret = html("input", { type: "password", autocomplete: "current-password", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    const token = secret.value.replace(/[^ -~]/g, ""); // A header can hold nothing else.
    signIn(user.value ? `Basic ${base64(`${user.value}:${secret.value}`)}` : token);
    retry();
  };
  return html(
    "form",
    { class: "sign-in", onsubmit },
    html("label", {}, "User", user),
    html("label", {}, "Password or token", secret),
    html("button", { class: "primary" }, "Sign in"),
  );
}

export function failureNotice({ status, message }, retry) {
  if (status === 401) {
    const how = "Give a user and password, or no user and a token such as “ApiKey …” or “Bearer …”.";
    return notice("error", "The engine needs you to sign in", message, how, signInForm(retry));
  }
  const heading = HEADINGS[status] ?? `The search failed${status ? ` (${status})` : ""}`;
  return notice("error", heading, message, html("button", { onclick: retry }, "Try again"));
}
