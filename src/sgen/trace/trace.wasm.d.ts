/** `trace.wat`, assembled by the build. */
declare const bytes: Uint8Array<ArrayBuffer>;
export default bytes;
