import type { RootVisitor } from "../../client/client.js";
import type { Ref } from "../../client/types.js";
import type { Core } from "../core.js";
import type { ThreadState } from "./thread-state.js";

/**
 * The roots that a client keeps in JS. Only their own thread can ask for them, so before it stops or leaves it puts
 * them on top of its root stacks, where any collector finds them, and when it resumes it takes them off again.
 */
export class ClientRoots {
  private published = false;
  private rootTop = 0;
  private frameWords = 0;
  private readonly reported: number[] = [];

  private readonly publisher: RootVisitor = {
    trace: (ref) => {
      if (!this.core.objects.isRef(ref)) return ref;
      this.check(ref);
      this.thread.push(ref);
      this.reported.push(ref);
      return ref;
    },
    pin: (word) => {
      const { thread } = this;
      if (word >>> 0 < this.core.map.nurseryStart) return;
      thread.resizeFrames(thread.frameWords + 1);
      thread.setFrameWord(thread.frameWords - 1, word);
    },
  };

  constructor(
    private readonly core: Core,
    private readonly thread: ThreadState,
    private readonly check: (ref: Ref) => void,
  ) {}

  publish(): void {
    this.rootTop = this.thread.rootTop;
    this.frameWords = this.thread.frameWords;
    this.reported.length = 0;
    try {
      this.core.client.roots?.(this.publisher);
    } catch (error) {
      this.unwind();
      throw error;
    }
    this.published = true;
  }

  retract(): void {
    if (!this.published) return;
    const { u32 } = this.core.memory;
    let moves: Map<number, number> | undefined;
    this.reported.forEach((ref, i) => {
      if (u32[this.rootTop + i] !== ref) (moves ??= new Map()).set(ref, u32[this.rootTop + i]);
    });
    if (moves)
      this.core.client.roots?.({ trace: (ref) => (moves?.get(ref) ?? ref) as Ref, pin: () => undefined });
    this.published = false;
    this.unwind();
  }

  private unwind(): void {
    this.thread.popTo(this.rootTop);
    this.thread.resizeFrames(this.frameWords);
  }
}
