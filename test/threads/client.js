/** A client module that every thread imports, collector workers included. */
export default {
  url: import.meta.url,
  trace: {
    // The first word says which of the other two is the reference.
    either: (ref, visitor, memory) => visitor.slot(memory.u32[ref >>> 2] === 0 ? 4 : 8),
  },
};
