// rsocket-js's end of the cases. peers.py defines the commands, the scripts and the events.
"use strict";
const net = require("node:net");
const readline = require("node:readline");
const { RSocketConnector, RSocketServer } = require("rsocket-core");
const { TcpClientTransport } = require("rsocket-tcp-client");
const { TcpServerTransport } = require("rsocket-tcp-server");
const composite = require("rsocket-composite-metadata");

const { MESSAGE_RSOCKET_ROUTING: ROUTING, MESSAGE_RSOCKET_COMPOSITE_METADATA: COMPOSITE } =
  composite.WellKnownMimeType;
const NOTE = "text/x.note";
const LOOPBACK = "127.0.0.1";
const BATCH = 16;
const MAXIMUM = 2 ** 31 - 1;

const say = console.log;
const failure = (error) => `failed ${error.code ?? 0} ${error.message}`;
const connections = new Map();

function pattern(index, size) {
  const bytes = Buffer.allocUnsafe(size);
  for (let i = 0; i < size; i++) bytes[i] = (index + i) % 251;
  return bytes;
}

function adler32(adler, bytes) {
  let low = adler & 0xffff;
  let high = adler >>> 16;
  for (let i = 0; i < (bytes?.length ?? 0); i++) {
    low = (low + bytes[i]) % 65521;
    high = (high + low) % 65521;
  }
  return high * 65536 + low;
}

function entry({ metadata }, mime) {
  const entries = metadata ? [...composite.decodeCompositeMetadata(metadata)] : [];
  return entries.find((each) => (each.mimeType ?? each.type) === mime)?.content;
}

/** One side of one interaction. rsocket-js calls it, and it calls the other side through `far`. */
class Side {
  far;
  sent = 0;
  demand = 0;
  sending = true;
  got = 0;
  adler = 1;
  receiving = true;

  constructor(script) {
    const [name, count, size, note, ending, take, pace] = script.split(",");
    Object.assign(this, { name, count: +count, size: +size, note: +note, take: +take });
    Object.assign(this, { ending, pace });
  }

  static answering(payload, far, isLast) {
    const [route] = composite.decodeRoutes(entry(payload, ROUTING.string));
    const side = new Side(route.slice(route.indexOf(".") + 1));
    side.far = far;
    side.onNext(payload, isLast);
    return side;
  }

  nextPayload(route) {
    const entries = [];
    if (this.note) entries.push([NOTE, pattern(this.sent, this.note)]);
    if (route) entries.push([ROUTING, composite.encodeRoute(route)]);
    const metadata = entries.length ? composite.encodeCompositeMetadata(entries) : undefined;
    return { data: pattern(this.sent++, this.size), metadata };
  }

  /** Whether the payload that was just made carries the end with it. */
  isLast() {
    const last = this.sent === this.count && this.ending === "end";
    if (last) this.stopSending("ended");
    return last;
  }

  stopSending(how) {
    if (this.sending) say(`${this.name} sent ${this.sent} ${how}`);
    this.sending = false;
  }

  stopReceiving(outcome) {
    if (this.receiving) say(`${this.name} got ${this.got} ${this.adler} ${outcome}`);
    this.receiving = false;
  }

  request(n) {
    this.demand += n;
    for (; this.sending && this.demand > 0 && this.sent !== this.count; this.demand--)
      this.far.onNext(this.nextPayload(), this.isLast());
    if (!this.sending || this.sent !== this.count || this.ending === "wait") return;
    this.stopSending("ended");
    if (this.ending === "fail") this.far.onError(new Error(`${this.name} gave up`));
    else this.far.onComplete();
  }

  cancel() {
    this.stopSending("cancelled");
  }

  giveUp() {
    this.stopReceiving("cancelled");
    this.far.cancel();
  }

  onNext(payload, isLast) {
    if (!this.receiving) return;
    this.adler = adler32(adler32(this.adler, payload.data), entry(payload, NOTE));
    if (++this.got === 1) say(`${this.name} flowing`);
    if (isLast) this.onComplete();
    else if (this.got === this.take) this.giveUp();
    else if (this.got % BATCH > 0) return;
    else if (this.pace === "slow") setTimeout(() => this.far.request(BATCH), BATCH);
    else if (this.pace === "brisk") this.far.request(BATCH);
  }

  onComplete() {
    this.stopReceiving("ended");
  }

  onError(error) {
    this.stopReceiving(failure(error));
  }

  onExtension() {}
}

function answer(payload, n, isLast, far) {
  const side = Side.answering(payload, far, isLast);
  if (!isLast) far.request(BATCH - 1);
  queueMicrotask(() => side.request(n)); // once rsocket-js has been given `side`
  return side;
}

const responder = {
  fireAndForget: (payload, far) => Side.answering(payload, far, true),
  requestResponse: (payload, far) => answer(payload, 1, true, far),
  requestStream: (payload, n, far) => answer(payload, n, true, far),
  requestChannel: answer,
};

function ask(kind, socket, side, route) {
  const first = side.nextPayload(route);
  const n = side.pace === "greedy" ? MAXIMUM : BATCH;
  if (kind === "request") side.far = socket.requestResponse(first, side);
  else if (kind === "fire") side.far = socket.fireAndForget(first, side);
  else if (kind === "stream") side.far = socket.requestStream(first, n, side);
  else side.far = socket.requestChannel(first, n, side.isLast(), side);
  if (side.pace === "greedy") side.far.request(MAXIMUM);
  if (side.take === 0) setTimeout(() => side.giveUp(), 50);
}

async function accept({ data }, socket) {
  if (String(data).startsWith("stranger")) throw new Error("no strangers");
  connections.set(String(data), socket);
  say(`${data} accepted`);
  return responder;
}

async function listen(name) {
  const server = net.createServer({ noDelay: true });
  const listenOptions = { host: LOOPBACK, port: 0 };
  const transport = new TcpServerTransport({ listenOptions, socketCreator: () => server });
  await new RSocketServer({ transport, acceptor: { accept } }).bind();
  say(`${name} listening ${server.address().port}`);
}

async function connect(name, fragment, mode, port, lifetime) {
  const connectionOptions = { host: LOOPBACK, port, noDelay: true };
  const resume = {
    tokenGenerator: () => Buffer.from(name),
    reconnectFunction: () => new Promise(() => {}),
  };
  const socket = await new RSocketConnector({
    transport: new TcpClientTransport({ connectionOptions }),
    setup: {
      payload: { data: Buffer.from(name) },
      metadataMimeType: COMPOSITE.string,
      keepAlive: lifetime / 10,
      lifetime,
    },
    fragmentation: { maxOutboundFragmentSize: fragment },
    lease: mode === "lease" ? {} : undefined,
    resume: mode === "resume" ? resume : undefined,
    responder,
  }).connect();
  socket.onClose((error) => say(`${name} closed ${error ? failure(error) : "ended"}`));
  connections.set(name, socket);
  say(`${name} connected`);
}

readline
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const [command, name, ...rest] = line.split(" ");
    if (command === "listen") listen(name);
    else if (command === "connect") connect(name, +rest[0], rest[1], +rest[2], +rest[3]);
    else ask(command, connections.get(name), new Side(rest[0]), rest[1]);
  })
  .on("close", () => process.exit());
