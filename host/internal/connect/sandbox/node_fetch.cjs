// Node loads this before a confined program. It sends `fetch` through the proxy where Node ignores NODE_USE_ENV_PROXY,
// as all versions before 22.21 and all of 23 do. It loads nothing until the first fetch, so that it slows no start.
"use strict";

const proxy = process.env.HTTPS_PROXY;
const plainFetch = globalThis.fetch;
const major = parseInt(process.versions.node, 10);

if (proxy && plainFetch && major < 24 && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  let installed = false;
  globalThis.fetch = function fetch(resource, options) {
    if (!installed) {
      installed = true;
      install();
    }
    return plainFetch(resource, options);
  };
}

function install() {
  new Headers(); // this loads Node's copy of undici, which then makes its dispatcher
  const dispatcher = Symbol.for("undici.globalDispatcher.1");
  const Agent = globalThis[dispatcher].constructor;
  if (Agent.name === "Agent") { // any other is one that the program has chosen, such as a ProxyAgent
    globalThis[dispatcher] = new Agent({ connect: (target, done) => connect(target).then((socket) => done(null, socket), done) });
  }
}

async function connect({ protocol, hostname, port }) {
  const secure = protocol === "https:";
  const host = hostname.replace(/^\[|\]$/g, "");
  port = Number(port) || (secure ? 443 : 80);
  const socket = (await insideJail(host, port)) || (await tunnel(host, port));
  if (!secure) {
    return socket;
  }
  const servername = require("net").isIP(host) ? undefined : host;
  return ready(require("tls").connect({ socket, host, servername, ALPNProtocols: ["http/1.1"] }), "secureConnect");
}

// insideJail reaches what listens on the jail's own loopback: the way to the model, or a server of the program's own.
async function insideJail(host, port) {
  if (host === "localhost" || host === "127.0.0.1" || host === "::1") {
    return ready(require("net").connect({ host, port }), "connect").catch(() => null);
  }
  return null;
}

function tunnel(host, port) {
  const path = host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
  return new Promise((resolve, reject) => {
    const request = require("http").request(proxy, { method: "CONNECT", path, headers: { host: path }, agent: false });
    request.once("error", reject);
    request.once("connect", (response, socket) => {
      if (response.statusCode === 200) {
        resolve(socket);
        return;
      }
      socket.destroy();
      reject(new Error(`the proxy answered ${response.statusCode} for ${path}`));
    });
    request.end();
  });
}

function ready(socket, event) {
  return new Promise((resolve, reject) => socket.once(event, () => resolve(socket)).once("error", reject));
}
