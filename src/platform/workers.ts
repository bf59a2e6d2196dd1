import { builtin } from "./node.js";
import { hasWebWorkers } from "./threads.js";

export interface WorkerProgram {
  /** A script that needs no other file, so that it survives being bundled. Node runs this. */
  readonly source: string;
  /** A browser's policy may forbid scripts from text, so there the worker is a file that a bundler can see. */
  startInBrowser(): Worker;
}

/** Starts a worker that does not keep the process alive. Returns the function that terminates it. */
export function startWorker(
  program: WorkerProgram,
  message: unknown,
  onError: (error: unknown) => void,
): () => void {
  const threads = hasWebWorkers ? undefined : builtin("node:worker_threads");
  if (threads) {
    // The program's own flags and preloads are not for this worker, and some would stop it from starting.
    const env = { ...process.env, NODE_OPTIONS: "" };
    const options = { eval: true, workerData: message, execArgv: [], env };
    const worker = new threads.Worker(program.source, options).on("error", onError);
    worker.unref();
    return () => void worker.terminate();
  }
  const worker = program.startInBrowser();
  worker.addEventListener("error", (event) => onError(new Error(event.message)));
  worker.postMessage(message);
  return () => worker.terminate();
}

/** In a worker that `startWorker` started: runs `main` with the message, and then lets the worker end. */
export function onWorkerStart<Message>(main: (message: Message) => Promise<void>): void {
  const threads = hasWebWorkers ? undefined : builtin("node:worker_threads");
  if (threads) void main(threads.workerData as Message);
  else
    self.onmessage = ({ data }: MessageEvent<Message>) =>
      void main(data).then(() => self.close(), reportError);
}
