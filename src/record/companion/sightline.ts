// sightline's companion for pi.
//
// It passes requests, notifications and raw tool results to a `sightline` process, which writes the capture. It changes
// nothing that it sees, and waits for that process only when a session ends. `sightline record --uninstall-pi` removes
// an installed copy.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** The command that writes the capture. sightline fills it in when it writes this file. */
const RECORDER: readonly [string, ...string[]] = ["sightline", "record", "--feed", "installed-companion"];

const MODEL_PATH = /(\/messages|\/chat\/completions|\/responses|:(stream)?(generateContent|rawPredict))\/?$/i;
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT/;
const MOST_BYTES_WAITING = 256 * 1024 * 1024;
const LONGEST_WAIT_MS = 1000;

// The parts of pi's interface that this file uses. They are spelled out so that it needs no package.

export interface Ui {
  notify(message: string, level?: string): void;
  setStatus(key: string, text: string | undefined): void;
  setWidget(key: string, content: unknown, options?: unknown): void;
}

export interface Context {
  ui: Ui;
  hasUI: boolean;
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined; getLeafId(): string | null };
}

interface ToolResult {
  toolCallId: string;
  parentToolCallId?: string;
  toolName: string;
  input: unknown;
  content: { type: string; data?: string }[];
  isError: boolean;
  details?: unknown;
  structuredContent?: unknown;
}

interface Message {
  role: string;
  responseId?: string;
  stopReason?: string;
  errorMessage?: string;
}

export interface Events {
  session_start: object;
  session_shutdown: object;
  before_provider_request: { payload: unknown };
  message_update: object;
  message_end: { message: Message };
  tool_result: ToolResult;
}

export interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void;
}

// What the recorder reads. Events go into the capture as they are.

type Ending = "complete" | "cut" | "abandoned" | "unreachable";
type Place = { session?: string; leaf?: string };
type ScreenEvent =
  | { type: "notification"; text: string; level: string }
  | { type: "status" | "widget"; key: string; text?: string; component?: true };
type Frame = { time?: string } & (
  | { type: "flush" }
  | { type: "session"; id: string; log?: string }
  | ({ type: "request"; key: number; url?: string; headers?: Record<string, string>; seen?: "hook" } & Place)
  | { type: "head"; key: number; status: number }
  | { type: "chunk"; key: number }
  | { type: "id"; key: number; id?: string }
  | { type: "end"; key: number; end: Ending; error?: string }
  | (ScreenEvent & Place & { from?: string; ui: boolean })
  | ({ type: "tool-result"; [field: string]: unknown } & Place)
);

/** The pipe to the process that writes the capture. */
class Recorder {
  private readonly input: Socket;
  private readonly flushes: (() => void)[] = [];

  constructor(onWarning: (line: string) => void, onFailure: (reason: string) => void) {
    const [program, ...args] = RECORDER;
    // An upgrade may have moved the program. Detached, it is spared pi's Ctrl-C and ends when the pipe does.
    const child = spawn(existsSync(program) ? program : "sightline", args, { detached: true, windowsHide: true });
    child.on("error", (error) => onFailure(describe(error)));
    child.on("close", () => {
      onFailure("the recorder stopped");
      for (const done of this.flushes.splice(0)) done();
    });
    createInterface({ input: child.stderr }).on("line", onWarning).on("error", () => {});
    child.stdout.on("data", (acks: Buffer) => {
      for (const done of this.flushes.splice(0, acks.length)) done();
    });
    // A broken pipe shows as "close" too, and the recorder has said why.
    for (const pipe of [child.stdin, child.stdout, child.stderr] as Socket[]) pipe.on("error", () => {}).unref?.();
    child.unref();
    this.input = child.stdin as Socket;
  }

  send(frame: Frame, payload?: Uint8Array): void {
    if (this.input.writableLength > MOST_BYTES_WAITING) throw new Error("the recorder is not keeping up");
    const line = toJson({ ...frame, time: frame.time ?? new Date().toISOString(), bytes: payload?.length });
    // Concatenating copies the payload, which its owner is free to reuse.
    this.input.write(Buffer.concat([Buffer.from(`${line}\n`), payload ?? new Uint8Array()]));
  }

  /** Resolves when all that was sent is on disk, or with false if that takes too long. */
  flush(): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, LONGEST_WAIT_MS, false);
      this.flushes.push(() => {
        clearTimeout(timer);
        resolve(true);
      });
      this.send({ type: "flush" });
    });
  }

  /** Whether data still waits in this process, where it would keep pi from exiting. */
  get isBackedUp(): boolean {
    return this.input.writableLength > 0;
  }

  close(): void {
    this.input.destroy();
  }
}

/** One for the whole process: it outlives `/new` and `/reload`, as the `fetch` that it wraps does. */
class Companion {
  readonly owner = JSON.stringify(RECORDER);
  private recorder?: Recorder;
  private stoodAside = false;
  private context?: Pick<Context, "hasUI" | "sessionManager"> & { notify: Ui["notify"] };
  private announced?: string;
  private keys = 0;
  private readonly wrapped = new WeakMap<Ui, Ui["notify"]>();
  private readonly showing = new Map<string, string>();
  /** A request that pi has built and that `fetch` has not seen. */
  private unseen?: { payload: unknown; time: string; place: Place };
  /** The key under which such a request was recorded, while its reply streams. */
  private unseenKey?: number;

  /** Runs our own work. No fault in it reaches pi. */
  guard<T>(work: () => T): T | undefined {
    if (this.stoodAside) return undefined;
    try {
      return work();
    } catch (error) {
      this.standAside(describe(error));
      return undefined;
    }
  }

  start({ ui, hasUI, sessionManager }: Context): void {
    // pi's context object throws once its session is replaced, so only its parts are kept.
    this.context = { hasUI, sessionManager, notify: this.wrapped.get(ui) ?? ui.notify.bind(ui) };
    this.showing.clear();
    if (!this.recorder) {
      this.recorder = new Recorder(
        (line) => this.warn(line),
        (reason) => this.standAside(reason),
      );
      this.wrapFetch();
    }
    if (!this.wrapped.has(ui)) {
      this.wrapped.set(ui, this.context.notify);
      this.wrapUi(ui);
    }
  }

  async flush(): Promise<void> {
    if (!(await this.recorder?.flush()) && this.recorder?.isBackedUp) throw new Error("the recorder is not answering");
  }

  toolResult(result: ToolResult): void {
    this.send({
      type: "tool-result",
      ...this.place(),
      call_id: result.toolCallId,
      parent_call_id: result.parentToolCallId,
      tool: result.toolName,
      input: result.input,
      content: Array.isArray(result.content) ? result.content.map(withoutImageData) : result.content,
      is_error: result.isError,
      details: result.details,
      structured: result.structuredContent,
    });
  }

  requestBuilt(payload: unknown): void {
    this.unseen = { payload, time: new Date().toISOString(), place: this.place() };
  }

  /** A reply proves that a request went out, even by a route that `fetch` does not see. */
  replyArriving(): void {
    if (!this.unseen) return;
    const { payload, time, place } = this.unseen;
    this.unseen = undefined;
    this.unseenKey = ++this.keys;
    this.send({ type: "request", key: this.unseenKey, seen: "hook", time, ...place }, Buffer.from(toJson(payload)));
  }

  replyEnded({ responseId, stopReason, errorMessage }: Message): void {
    const end = stopReason === "aborted" ? "abandoned" : stopReason === "error" ? "cut" : "complete";
    if (end === "complete") this.replyArriving();
    const key = this.unseenKey;
    this.unseen = this.unseenKey = undefined;
    if (key === undefined) return;
    this.send({ type: "id", key, id: responseId });
    this.send({ type: "end", key, end, error: errorMessage });
  }

  standAside(reason: string): void {
    if (this.stoodAside) return;
    this.stoodAside = true;
    this.recorder?.close();
    this.warn(`sightline is not recording: ${reason}`);
  }

  private warn(message: string): void {
    try {
      if (this.context?.hasUI) this.context.notify(message, "warning");
      else console.error(message);
    } catch {
      // There is no other way to say it.
    }
  }

  private send(frame: Frame, payload?: Uint8Array): void {
    this.guard(() => this.recorder?.send(frame, payload));
  }

  /** Where in which session pi is now. A session is announced before its first frame. */
  private place(): Place {
    const manager = this.context?.sessionManager;
    if (!manager) return {};
    const session = manager.getSessionId();
    if (session !== this.announced) this.send({ type: "session", id: session, log: manager.getSessionFile() });
    this.announced = session;
    return { session, leaf: manager.getLeafId() ?? undefined };
  }

  /** All extensions share one `ui` object, so this sees their calls. pi has no event for them. */
  private wrapUi(ui: Ui): void {
    const watch = <Name extends keyof Ui>(name: Name, toEvent: (...args: Parameters<Ui[Name]>) => ScreenEvent) => {
      const original = ui[name] as (...args: Parameters<Ui[Name]>) => void;
      const wrapper = (...args: Parameters<Ui[Name]>) => {
        this.guard(() => this.screenEvent(toEvent(...args), wrapper));
        return original.apply(ui, args);
      };
      ui[name] = wrapper as Ui[Name];
    };
    watch("notify", (text, level) => ({ type: "notification", text: String(text), level: level ?? "info" }));
    watch("setStatus", (key, text) => ({ type: "status", key, text: text == null ? undefined : String(text) }));
    watch("setWidget", (key, content) => {
      if (typeof content === "function") return { type: "widget", key, component: true };
      return { type: "widget", key, text: Array.isArray(content) ? content.join("\n") : undefined };
    });
  }

  private screenEvent(event: ScreenEvent, wrapper: Function): void {
    if (event.type !== "notification") {
      const [slot, shown] = [`${event.type} ${event.key}`, toJson([event.text, event.component])];
      if ((this.showing.get(slot) ?? "[null,null]") === shown) return;
      this.showing.set(slot, shown);
    }
    this.send({ ...event, ...this.place(), from: callerOf(wrapper), ui: this.context?.hasUI ?? false });
  }

  /** Unlike pi's own hook, `fetch` sees a request after every rewrite, and sees retries and compactions too. */
  private wrapFetch(): void {
    const original = globalThis.fetch;
    const wrapper: typeof fetch = (input, init) => {
      const key = this.guard(() => this.request(input, init));
      const answer = original(input, init);
      if (key === undefined) return answer;
      return answer.then(
        (response) => this.guard(() => this.tap(key, response, init)) ?? response,
        (error: unknown) => {
          this.failed(key, error, init);
          throw error;
        },
      );
    };
    globalThis.fetch = Object.assign(wrapper, original);
  }

  /** Records a call to a model and returns its key. */
  private request(input: Parameters<typeof fetch>[0], init?: RequestInit): number | undefined {
    const body = typeof init?.body === "string" ? Buffer.from(init.body) : init?.body;
    const url = typeof input === "object" && "url" in input ? input.url : String(input);
    if (!(body instanceof Uint8Array) || !MODEL_PATH.test(url.split("?")[0] ?? "")) return undefined;
    this.unseen = undefined;
    const headers = Object.fromEntries(new Headers(init?.headers));
    this.send({ type: "request", key: ++this.keys, url, headers, ...this.place() }, body);
    return this.keys;
  }

  /** The same response, with each chunk recorded as it is read. A clone would keep a cancelled request alive. */
  private tap(key: number, response: Response, init?: RequestInit): Response {
    this.send({ type: "head", key, status: response.status });
    if (!(response.body instanceof ReadableStream) || response.status > 599) {
      this.send({ type: "end", key, end: "complete" });
      return response;
    }
    const source: ReadableStream<Uint8Array> = response.body;
    // Taken at the first read, so that the response is still whole if making its twin fails.
    let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
    const stream = new ReadableStream<Uint8Array>({
      pull: async (controller) => {
        const { value, done } = await (reader ??= source.getReader()).read().catch((error: unknown) => {
          this.failed(key, error, init);
          throw error;
        });
        this.send(done ? { type: "end", key, end: "complete" } : { type: "chunk", key }, value);
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => {
        this.send({ type: "end", key, end: "abandoned" });
        return (reader ?? source).cancel(reason);
      },
    });
    const twin = new Response(stream, { status: response.status, headers: response.headers });
    for (const name of ["url", "redirected", "type", "statusText"] as const) {
      Object.defineProperty(twin, name, { value: response[name] });
    }
    return twin;
  }

  private failed(key: number, error: unknown, init?: RequestInit): void {
    this.guard(() => {
      const code = (error as { cause?: { code?: unknown } } | undefined)?.cause?.code;
      const end = init?.signal?.aborted ? "abandoned" : NOT_CONNECTED.test(String(code)) ? "unreachable" : "cut";
      this.send({ type: "end", key, end, error: end === "abandoned" ? undefined : describe(error) });
    });
  }
}

function withoutImageData(block: ToolResult["content"][number]): object {
  return block?.type === "image" ? { ...block, data: undefined } : block;
}

/** JSON for any value. A tool's `details` can hold what JSON cannot. */
function toJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? "null";
  } catch {
    const seen = new WeakSet<object>();
    return JSON.stringify(value, (_key, inner: unknown) => {
      if (typeof inner === "bigint") return String(inner);
      if (typeof inner !== "object" || inner === null) return inner;
      return seen.has(inner) ? "[repeated]" : (seen.add(inner), inner);
    });
  }
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error ? `${error.message}: ${error.cause.message}` : error.message;
}

/** The file whose code called `callee`. */
function callerOf(callee: Function): string | undefined {
  const trace: { stack?: unknown } = {};
  Error.captureStackTrace(trace, callee);
  const frame = String(trace.stack).split("\n")[1] ?? "";
  const file = /(?:\(|at (?:async )?)((?:file:|\/|[A-Za-z]:\\).*?):\d+:\d+\)?$/.exec(frame)?.[1];
  return file?.startsWith("file:///") ? fileURLToPath(file) : file;
}

export default function sightline(pi: Pi): void {
  const shared = globalThis as { [key: symbol]: Companion | undefined };
  const companion = (shared[Symbol.for("sightline.companion")] ??= new Companion());
  // Under `sightline record`, an installed copy loads too, and leaves the work to the first.
  if (companion.owner !== JSON.stringify(RECORDER)) return;

  // A handler returns nothing, since pi would take a value for a replacement.
  const on: Pi["on"] = (name, handler) =>
    pi.on(name, (event, context) => void companion.guard(() => handler(event, context)));
  companion.guard(() => {
    on("session_start", (_event, context) => companion.start(context));
    on("tool_result", (event) => companion.toolResult(event));
    on("before_provider_request", (event) => companion.requestBuilt(event.payload));
    on("message_update", () => companion.replyArriving());
    on("message_end", ({ message }) => message.role === "assistant" && companion.replyEnded(message));
    pi.on("session_shutdown", () =>
      companion.guard(() => companion.flush().catch((error: unknown) => companion.standAside(describe(error)))),
    );
  });
}
