// Has the browser make and use a passkey, and takes what comes of that to the console.

const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));

function toText(buffer) {
  const base64 = btoa(String.fromCharCode(...new Uint8Array(buffer)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

// Refusal is the console's answer to a step that it did not take.
class Refusal extends Error {}

// NO_REPLY are the statuses by which a proxy says that it has no answer from the console.
export const NO_REPLY = [502, 503, 504];

// isLost reports whether a step may have been taken, though it has failed here.
export const isLost = (error) => !(error instanceof Refusal || error instanceof DOMException) && Boolean(window.PublicKeyCredential);

// step sends a form and returns the JSON of the answer. A refusal comes as markup.
export async function step(address, fields, token) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(address, { method: "POST", body: new URLSearchParams(fields), headers });
  if (response.ok) return response.json();
  if (NO_REPLY.includes(response.status)) throw new Error("a proxy got no reply");
  if (response.status === 401) throw new Refusal("you are no longer signed in");
  throw new Refusal(new DOMParser().parseFromString(await response.text(), "text/html").body.textContent.trim());
}

// explain words the failure of any function here.
export function explain(error) {
  if (error instanceof Refusal) return error.message;
  if (!window.PublicKeyCredential) return "this browser has no passkeys; open the link in another";
  if (error.name === "NotAllowedError") return "the passkey was not used, so nothing was done";
  if (error instanceof DOMException) return `the passkey could not be used: ${error.message}`;
  return "the console did not answer, so this may not have been done";
}

async function sign({ challenge, id }) {
  const allowCredentials = id ? [{ type: "public-key", id: toBytes(id) }] : [];
  const publicKey = { challenge: toBytes(challenge), allowCredentials, userVerification: "required" };
  const { rawId, response } = await navigator.credentials.get({ publicKey });
  return {
    id: toText(rawId),
    authenticator_data: toText(response.authenticatorData),
    client_data: toText(response.clientDataJSON),
    signature: toText(response.signature),
  };
}

// signIn returns the token of a new session.
export async function signIn() {
  const toSign = await step("/sign-in/challenge", {});
  const { token } = await step("/sign-in", { challenge: toSign.challenge, ...(await sign(toSign)) });
  return token;
}

// vote signs a word on the request at an address, and returns the receipt.
export async function vote(address, fields, token) {
  const toSign = await step(`${address}/ballot`, fields, token);
  return step(`${address}/vote`, await sign(toSign), token);
}

// enrol makes a passkey for an invitation, and returns its fingerprint.
export async function enrol(link, { agent, name, challenge, algorithms }) {
  const label = `${name} at ${agent}`;
  const publicKey = {
    rp: { name: "agentl" },
    // A new id each time, since a device replaces a passkey that has the same one.
    user: { id: crypto.getRandomValues(new Uint8Array(16)), name: label, displayName: label },
    challenge: toBytes(challenge),
    pubKeyCredParams: algorithms,
    // The device keeps the passkey's id, so signing in needs no name and the console need not give any away.
    authenticatorSelection: { residentKey: "required", requireResidentKey: true, userVerification: "required" },
  };
  const { rawId, response } = await navigator.credentials.create({ publicKey });
  const made = { id: toText(rawId), client_data: toText(response.clientDataJSON), attestation: toText(response.attestationObject) };
  const { fingerprint } = await step("/enrol", { ...link, ...made });
  return fingerprint;
}
