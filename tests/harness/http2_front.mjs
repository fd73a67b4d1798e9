// Node's HTTP/2 server in front of a scripted vendor. It passes the vendor's faults on as they are.
// Usage: node http2_front.mjs PEM_FILE VENDOR_PORT OPTIONS_JSON. It prints its port. With "" for the file, it uses no TLS.

import { readFileSync } from "node:fs";
import http from "node:http";
import http2, { constants } from "node:http2";
import https from "node:https";

const [pemFile, port, options] = process.argv.slice(2);
const pem = pemFile && readFileSync(pemFile);
const { requestsPerSession, ...serverOptions } = JSON.parse(options);
const server = pem ? http2.createSecureServer({ key: pem, cert: pem, ...serverOptions }) : http2.createServer();
const { request } = pem ? https : http;
const HOP_BY_HOP = ["connection", "keep-alive", "transfer-encoding"];
const ignore = () => {};
const refusals = new Map();
let sessions = 0;

const without = (headers, unwanted) => Object.fromEntries(Object.entries(headers).filter(([name]) => !unwanted(name)));

/** Does what x-front asks, such as "refuse 2" for the first two requests that say so. */
function misbehaves(stream, wish = "") {
  const [how, times] = wish.split(" ");
  refusals.set(wish, (refusals.get(wish) ?? 0) + 1);
  if (!(refusals.get(wish) <= times)) return false;
  if (how === "refuse") stream.close(constants.NGHTTP2_REFUSED_STREAM);
  if (how === "goaway") stream.session.goaway(constants.NGHTTP2_NO_ERROR, stream.id - 2);
  if (how === "calm") stream.close(constants.NGHTTP2_ENHANCE_YOUR_CALM);
  if (how === "http1") stream.close(constants.NGHTTP2_HTTP_1_1_REQUIRED);
  if (how === "padded") stream.respond({ "x-note": "hello " }, { endStream: true });
  if (how === "malformed") stream.respond({ ":status": 204, "content-length": 5 }, { endStream: true });
  if (how === "crash") stream.session.destroy();
  return true;
}

server.on("session", (session) => (session.on("error", ignore).number = ++sessions));
server.on("stream", (stream, given) => {
  stream.on("error", ignore);
  if (misbehaves(stream, given["x-front"])) return;
  const lastId = 2 * requestsPerSession - 1;
  if (stream.id > lastId) return;
  if (stream.id === lastId) stream.session.goaway(constants.NGHTTP2_NO_ERROR, lastId);
  const headers = without(given, (name) => name.startsWith(":"));
  Object.assign(headers, { host: given[":authority"] }, pem && { "x-session": stream.session.number });
  const target = { host: "127.0.0.1", port, rejectUnauthorized: false, agent: false };
  const outbound = request({ ...target, method: given[":method"], path: given[":path"], headers });
  const reset = () => stream.destroy(new Error("the vendor broke off"));
  outbound.on("error", reset).on("information", () => stream.additionalHeaders({ ":status": 102 }));
  outbound.on("response", (response) => {
    stream.respond({ ":status": response.statusCode, ...without(response.headers, (name) => HOP_BY_HOP.includes(name)) });
    response.on("error", () => setTimeout(reset, 50)).pipe(stream); // after the bytes that came before
  });
  stream.on("close", () => outbound.destroy()).pipe(outbound);
});
// With allowHTTP1. A "request" listener would hear of the HTTP/2 ones too.
const http1 = http.createServer((incoming, response) => incoming.resume().on("end", () => response.end('{"over": "HTTP/1.1"}')));
if (serverOptions.allowHTTP1) {
  const [takeHttp2] = server.listeners("secureConnection");
  server.removeAllListeners("secureConnection").on("secureConnection", (socket) => {
    if (socket.alpnProtocol === "h2") takeHttp2.call(server, socket);
    else http1.emit("connection", socket);
  });
}
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
