/** Members by their load, to find the least loaded in constant time however many there are. */
export class LoadOrder<Member> {
  readonly #byLoad: { members: Set<Member>; cursor: Iterator<Member> }[] = [];
  readonly #loads = new Map<Member, number>();

  /** Without a load, the member is removed. */
  set(member: Member, load: number | undefined): void {
    const before = this.#loads.get(member);
    if (before !== undefined) this.#byLoad[before]?.members.delete(member);
    if (load === undefined) return void this.#loads.delete(member);
    this.#loads.set(member, load);
    while (this.#byLoad.length <= load) {
      const members = new Set<Member>();
      this.#byLoad.push({ members, cursor: members.values() });
    }
    this.#byLoad[load]?.members.add(member);
  }

  get lowestLoad(): number {
    return this.#loads.size === 0 ? Infinity : this.#byLoad.findIndex(({ members }) => members.size > 0);
  }

  /** Members of equal load come in turn. */
  next(): Member | undefined {
    const level = this.#byLoad[this.lowestLoad];
    if (!level) return undefined;
    // A new iterator would have to step over the holes that deleted members leave at the front of a set.
    let step = level.cursor.next();
    if (step.done) step = (level.cursor = level.members.values()).next();
    return step.value;
  }
}
