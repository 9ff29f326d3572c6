// Runs the companion against a stand-in for pi, a server on loopback and the `sightline` that is on PATH.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, test, type TestContext } from "node:test";

import sightline, { type Context, type Events, type Pi } from "../../src/record/companion/sightline";

const BODY = { model: "m", messages: [{ role: "user", content: "added by a hook" }] };
const FIRST_EVENT = 'data: {"type":"message_start","message":{"id":"msg_1"}}\n\n';
const LAST_EVENT = 'data: {"type":"message_stop"}\n\n';
const plainFetch = fetch;
const { PATH } = process.env;
let home = "";

class FakePi implements Pi {
  readonly shown: unknown[][] = [];
  readonly context: Context = {
    hasUI: true,
    sessionManager: { getSessionId: () => "s1", getSessionFile: () => "/logs/s1.jsonl", getLeafId: () => "leaf" },
    ui: {
      notify: (...args) => void this.shown.push(args),
      setStatus: (...args) => void this.shown.push(args),
      setWidget: (...args) => void this.shown.push(args),
    },
  };
  private readonly handlers = new Map<string, (event: never, context: Context) => unknown>();

  static async start(): Promise<FakePi> {
    const pi = new FakePi();
    await pi.load();
    return pi;
  }

  async load(): Promise<void> {
    sightline(this);
    await this.emit("session_start", {});
  }

  on(name: string, handler: (event: never, context: Context) => unknown): void {
    this.handlers.set(name, handler);
  }

  async emit<Name extends keyof Events>(name: Name, event: Events[Name]): Promise<void> {
    assert.equal(await this.handlers.get(name)?.(event as never, this.context), undefined, "pi would use a result");
  }

  /** The capture's lines of one type, without their times, once it has `count` of them. */
  async recorded(type: string, count: number): Promise<Record<string, any>[]> {
    await this.emit("session_shutdown", {});
    const lines = await eventually(() => {
      const found = capture().split("\n").slice(0, -1).map((line) => JSON.parse(line)).filter((line) => line.type === type);
      return found.length >= count ? found : undefined;
    });
    assert.equal(lines.length, count);
    return lines.map(({ time: _time, type: _type, ...rest }) => rest);
  }
}

function capture(): string {
  const names = readdirSync(home, { recursive: true, encoding: "utf8" });
  const name = names.find((name) => name.endsWith(".jsonl"));
  return name ? readFileSync(join(home, name), "utf8") : "";
}

async function eventually<T>(attempt: () => T | undefined): Promise<T> {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; ) {
    const value = attempt();
    if (value !== undefined) return value;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error("gave up waiting");
}

async function serve(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1/messages?key=SECRET`;
}

function post(url: string, signal?: AbortSignal): Promise<Response> {
  return fetch(url, { method: "POST", headers: { "x-api-key": "SECRET" }, body: JSON.stringify(BODY), signal });
}

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "sightline-"));
  Object.assign(process.env, { PATH, HOME: home, XDG_STATE_HOME: home });
});

afterEach(() => {
  Reflect.deleteProperty(globalThis, Symbol.for("sightline.companion"));
  globalThis.fetch = plainFetch;
  rmSync(home, { recursive: true, force: true });
});

test("a request is recorded as sent, and its response reaches pi unchanged", async (t) => {
  const url = await serve(t, (_request, response) => response.setHeader("x-kept", "yes").end(FIRST_EVENT + LAST_EVENT));
  const pi = await FakePi.start();
  await pi.emit("before_provider_request", { payload: { messages: ["before a rewrite"] } });
  const response = await post(url);
  assert.deepEqual([response.url, response.headers.get("x-kept")], [url, "yes"]);
  assert.equal(await response.text(), FIRST_EVENT + LAST_EVENT);
  await pi.emit("message_end", { message: { role: "assistant", stopReason: "stop" } });

  const [answer] = await pi.recorded("response", 1);
  assert.deepEqual([answer?.id, answer?.status, answer?.end], ["msg_1", 200, "complete"]);
  const [request] = await pi.recorded("request", 1);
  assert.deepEqual([request?.path, request?.session, request?.leaf], ["/v1/messages", "s1", "leaf"]);
  assert.deepEqual(await pi.recorded("part", 1), [{ id: 1, value: BODY.messages[0] }]);
  assert.deepEqual(await pi.recorded("session", 1), [{ id: "s1", log: "/logs/s1.jsonl" }]);
  assert.doesNotMatch(capture(), /SECRET/);
});

test("cancelling or aborting a stream closes its connection", async (t) => {
  let closed = 0;
  const url = await serve(t, (_request, response) => response.on("close", () => closed++).write(FIRST_EVENT));
  const pi = await FakePi.start();
  const cancelled = (await post(url)).body!.getReader();
  assert.equal(Buffer.from((await cancelled.read()).value).toString(), FIRST_EVENT);
  await cancelled.cancel();

  const abort = new AbortController();
  const aborted = await post(url, abort.signal);
  abort.abort();
  await assert.rejects(aborted.text(), { name: "AbortError" });
  await eventually(() => closed === 2 || undefined);
  assert.deepEqual((await pi.recorded("response", 2)).map(({ end }) => end), ["abandoned", "abandoned"]);
});

test("a broken connection is still an error for pi", async (t) => {
  const url = await serve(t, (request) => request.socket.destroy());
  const pi = await FakePi.start();
  await assert.rejects(post(url), TypeError);
  assert.equal((await pi.recorded("response", 1))[0]?.end, "cut");
});

test("a request that bypasses fetch is recorded once its reply begins", async () => {
  const pi = await FakePi.start();
  await pi.emit("before_provider_request", { payload: { messages: ["never sent"] } });
  await pi.emit("message_end", { message: { role: "assistant", stopReason: "error" } });
  await pi.emit("before_provider_request", { payload: BODY });
  await pi.emit("message_update", {});
  await pi.emit("message_end", { message: { role: "assistant", stopReason: "stop", responseId: "resp_1" } });
  assert.deepEqual(await pi.recorded("response", 1), [{ request: 1, end: "complete", id: "resp_1" }]);
  assert.equal((await pi.recorded("request", 1))[0]?.seen, "hook");
});

test("what extensions show is recorded once, through a reload too, and still shown", async () => {
  const pi = await FakePi.start();
  await pi.load();
  const { ui } = pi.context;
  ui.setWidget("todo", ["a", "b"]);
  for (const text of ["busy", "busy", undefined]) ui.setStatus("sync", text);
  ui.notify("Index is stale", "warning");
  assert.equal(pi.shown.length, 5);

  const common = { session: "s1", leaf: "leaf", from: __filename, ui: true };
  assert.deepEqual(await pi.recorded("notification", 1), [{ text: "Index is stale", level: "warning", ...common }]);
  assert.deepEqual(await pi.recorded("status", 2), [{ key: "sync", text: "busy", ...common }, { key: "sync", ...common }]);
  assert.deepEqual(await pi.recorded("widget", 1), [{ key: "todo", text: "a\nb", ...common }]);
});

test("a tool's result is recorded before a later hook changes it", async () => {
  const pi = await FakePi.start();
  const details: Record<string, unknown> = { size: 1n };
  details.self = details;
  const content = [{ type: "text", text: "failed" }, { type: "image", data: "AAAA" }];
  await pi.emit("tool_result", { toolCallId: "c1", toolName: "sync", input: {}, content, isError: true, details });
  content[0]!.text = "fine";
  const [result] = await pi.recorded("tool-result", 1);
  assert.deepEqual(result?.content, [{ type: "text", text: "failed" }, { type: "image" }]);
  assert.deepEqual([result?.call_id, result?.is_error, result?.details.size], ["c1", true, "1"]);
});

for (const [trouble, cause, reason] of [
  ["sightline is gone", () => (process.env.PATH = home), /ENOENT/],
  ["the capture cannot be created", () => writeFileSync(join(home, "sightline"), ""), /cannot create/],
] as const) {
  test(`if ${trouble}, it says so once and pi carries on`, async (t) => {
    const url = await serve(t, (_request, response) => response.end("answer"));
    cause();
    const pi = await FakePi.start();
    assert.equal(await (await post(url)).text(), "answer");
    assert.match(String(await eventually(() => pi.shown[0]?.[0])), reason);
    assert.equal(await (await post(url)).text(), "answer");
    pi.context.ui.notify("still shown");
    await pi.emit("session_shutdown", {});
    assert.deepEqual(pi.shown.slice(1), [["still shown"]]);
  });
}
