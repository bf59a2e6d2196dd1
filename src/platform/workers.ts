import { builtin } from "./node.js";

/** Starts a worker that does not keep the process alive. In a browser, `makeWebWorker` does, where a bundler sees it. */
export function startWorker(
  url: string,
  makeWebWorker: () => Worker,
  message: unknown,
  onError: (error: unknown) => void,
): void {
  const threads = builtin("node:worker_threads");
  if (threads) {
    // The program's own flags and preloads are not for this worker, and some would stop it from starting.
    const env = { ...process.env, NODE_OPTIONS: "" };
    new threads.Worker(new URL(url), { workerData: message, execArgv: [], env }).on("error", onError).unref();
    return;
  }
  const worker = makeWebWorker();
  worker.addEventListener("error", (event) => onError(new Error(event.message)));
  worker.postMessage(message);
}

/** In a worker that `startWorker` started: runs `main` with the message, and then lets the worker end. */
export function onWorkerStart<Message>(main: (message: Message) => Promise<void>): void {
  const threads = builtin("node:worker_threads");
  if (threads) void main(threads.workerData as Message);
  else
    self.onmessage = ({ data }: MessageEvent<Message>) =>
      void main(data).then(() => self.close(), reportError);
}
