/** `collector-worker.ts` and all that it imports, as one script. The build writes it. */
declare const source: string;
export default source;
