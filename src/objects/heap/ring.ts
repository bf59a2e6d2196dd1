import type { Mutator, Ref } from "../../index.js";
import { SLOT } from "./layout.js";

/** A circular list of objects, linked both ways through two of their slots. A slot of its owner holds the first. */
export class Ring {
  private readonly previous: number;

  constructor(
    private readonly m: Mutator,
    private readonly head: number,
    private readonly next: number,
  ) {
    this.previous = next + SLOT;
  }

  /** Returns 0 if the ring is empty. */
  first(owner: Ref): Ref {
    return this.m.getRef(owner, this.head);
  }

  /** Makes the first member the last. */
  rotate(owner: Ref): void {
    this.m.setRef(owner, this.head, this.m.getRef(this.first(owner), this.next));
  }

  append(owner: Ref, member: Ref): void {
    const first = this.first(owner);
    if (first === 0) this.m.storeRef(owner, this.head, member);
    else this.join(this.m.getRef(first, this.previous), member);
    this.join(member, first || member);
  }

  remove(owner: Ref, member: Ref): void {
    const { m } = this;
    const next = m.getRef(member, this.next);
    if (m.same(this.first(owner), member)) m.setRef(owner, this.head, m.same(next, member) ? 0 : next);
    this.join(m.getRef(member, this.previous), next);
  }

  clear(owner: Ref): void {
    this.m.setRef(owner, this.head, 0);
  }

  private join(earlier: Ref, later: Ref): void {
    this.m.setRef(earlier, this.next, later);
    this.m.setRef(later, this.previous, earlier);
  }
}
