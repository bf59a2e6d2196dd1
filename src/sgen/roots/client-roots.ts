import type { Client, RootVisitor } from "../../client/client.js";
import type { Ref } from "../../client/types.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { requireStackRoom } from "../../platform/stack.js";
import type { ObjectModel } from "../types/object-model.js";
import type { ThreadState } from "./thread-state.js";

/**
 * The roots that a client keeps in JS. Only their own thread can ask for them, so before it stops or leaves it puts
 * them on top of its root stacks, where any collector finds them, and when it resumes it takes them off again.
 */
export class ClientRoots {
  isPublished = false;
  private rootTop = 0;
  private frameWords = 0;
  private readonly reported: number[] = [];

  private readonly publisher: RootVisitor = {
    trace: (ref) => {
      if (!this.objects.isRef(ref)) return ref;
      this.check(ref);
      this.thread.push(ref);
      this.reported.push(ref);
      return ref;
    },
    pin: (word) => {
      const { thread } = this;
      if (word >>> 0 < this.memory.map.nurseryStart) return;
      thread.resizeFrames(thread.frameWords + 1);
      thread.setFrameWord(thread.frameWords - 1, word);
    },
  };

  constructor(
    private readonly memory: LinearMemory,
    private readonly objects: ObjectModel,
    private readonly thread: ThreadState,
    private readonly client: Client,
    /** Throws if a root that the client reports is no live object. */
    private readonly check: (ref: Ref) => void,
  ) {}

  publish(): void {
    if (this.isPublished) return;
    this.rootTop = this.thread.rootTop;
    this.frameWords = this.thread.frameWords;
    this.reported.length = 0;
    try {
      this.client.roots?.(this.publisher);
    } catch (error) {
      this.unwind();
      throw error;
    }
    this.isPublished = true;
  }

  retract(): void {
    if (!this.isPublished) return;
    const { u32 } = this.memory;
    let moves: Map<number, number> | undefined;
    this.reported.forEach((ref, i) => {
      if (u32[this.rootTop + i] !== ref) (moves ??= new Map()).set(ref, u32[this.rootTop + i]);
    });
    if (moves) {
      // The callback cannot be run again if it is cut short, since a new address may also be an old one.
      requireStackRoom();
      this.client.roots?.({ trace: (ref) => (moves?.get(ref) ?? ref) as typeof ref, pin: () => undefined });
    }
    this.isPublished = false;
    this.unwind();
  }

  private unwind(): void {
    this.thread.popTo(this.rootTop);
    this.thread.resizeFrames(this.frameWords);
  }
}
