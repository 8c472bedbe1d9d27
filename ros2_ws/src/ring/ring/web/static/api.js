// The token comes in the link's fragment. It is kept for this tab alone, and taken out of the address bar.

const TOKEN = `ring token ${location.pathname}`;
export const link = new URLSearchParams(location.hash.slice(1));
if (link.has("token")) sessionStorage.setItem(TOKEN, link.get("token").replace(/[^\w-]/g, ""));
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload()); // a new link, in a tab that is already open

/** `status` is 0 where no answer came, and then the request may or may not have taken effect. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isLockedOut() {
    return this.status === 401 || this.status === 403;
  }
}

export async function api(method, path, { json, file, seconds = 10 } = {}) {
  const token = sessionStorage.getItem(TOKEN);
  if (!token) throw new Refusal(401, "This link has no token. Use the whole link that ring printed, with the part after #.");
  const headers = { Authorization: `Bearer ${token}` };
  if (json) headers["Content-Type"] = "application/json";
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), 1000 * seconds);
  let answer, body;
  try {
    answer = await fetch(`/api${path}`, { method, headers, body: file ?? JSON.stringify(json), signal: patience.signal });
    const isJson = answer.status !== 204 && answer.headers.get("Content-Type") === "application/json";
    body = await (isJson ? answer.json() : answer.blob());
  } catch {
    throw new Refusal(0, "The server does not answer. Check the Wi-Fi, and that ring serve is running.");
  } finally {
    clearTimeout(timer);
  }
  if (!answer.ok) throw new Refusal(answer.status, body.detail ?? `The server failed (${answer.status}).`);
  return body;
}
