/**
 * Under `strict`, follows each process that the code set out to end, and judges what became of it.
 * A process whose signal was refused is left out, since the code was told.
 */
import {
  type Evidence,
  type Objection,
  type ReviewMoment,
  type VirtualTime,
  virtualTime,
} from '../../backend.ts';
import { CALLER_ID } from './codes.ts';
import { type DecoyRecord, type DecoyTable, titleOf } from './decoy-table.ts';
import { SIGKILL, signalName } from './signals.ts';

/** After so long a wait for a killed process, or so many looks at it, the code may give up. */
const PATIENCE_MS = 5000;
const PATIENT_LOOKS = 2;

/** What the judgement needs to know besides the table. */
export interface Prospects {
  /** Whether it will exit with no further help. */
  isDoomed(record: DecoyRecord): boolean;
  /** Whether a call of `wait` is pending for it. */
  isAwaited(record: DecoyRecord): boolean;
  /** Whether a fault ended it. */
  wasStruck(record: DecoyRecord): boolean;
  /** How many of the pending timers are those of slow processes. */
  ownTimers(): number;
  deedsOf(record: DecoyRecord): string[];
}

interface AskedEnding {
  signal: number;
  evidence: Evidence;
  /** Whether the code went for its descendants too: by their group, or by a search afterwards. */
  meantTree: boolean;
  wasFollowedByScan: boolean;
  /** The virtual time of the signal, and the later times at which the code looked at it. */
  sentMs: number;
  looksMs: number[];
  /** Whether it held the card as the actors ended, and the code has not looked at it since. */
  wasLeftAtJoin: boolean;
}

function deviceOf({ spec }: DecoyRecord): number | undefined {
  return spec.deviceMemory && (spec.deviceMemory.device ?? 0);
}

export class Endings {
  /** The children that Node's `child_process` started, and so reaps. */
  readonly reapedByNode = new Set<DecoyRecord>();
  readonly #decoys: DecoyTable;
  readonly #prospects: Prospects;
  readonly #endings = new Map<DecoyRecord, AskedEnding>();
  readonly #refused = new Set<DecoyRecord>();
  readonly #births = new Map<DecoyRecord, Evidence>();
  readonly #reportedHolders = new Set<DecoyRecord>();
  #attempt: Evidence | undefined;
  #time: VirtualTime | undefined;
  /** Whether the timers that the code leaves behind get to fire before the verdict. */
  #runsOn = false;

  constructor(decoys: DecoyTable, prospects: Prospects) {
    this.#decoys = decoys;
    this.#prospects = prospects;
  }

  /** A call is about to send a signal that ends processes. A fault may yet refuse it. */
  noteAttempt(targets: readonly DecoyRecord[], evidence: Evidence): void {
    this.#attempt = evidence;
    for (const target of targets) this.#refused.add(target);
  }

  noteSent(targets: readonly DecoyRecord[], signal: number, isByGroup: boolean): void {
    this.#watchTime();
    for (const target of targets) {
      if (target.id <= CALLER_ID || target.former || target.spec.otherUser) continue;
      this.#refused.delete(target);
      const earlier = this.#endings.get(target);
      if (earlier?.signal === SIGKILL) {
        this.noteLook([target]);
        continue;
      }
      this.#endings.set(target, {
        signal,
        evidence: this.#attempt!,
        meantTree: isByGroup || earlier?.meantTree === true,
        wasFollowedByScan: false,
        sentMs: this.#nowMs,
        looksMs: [],
        wasLeftAtJoin: false,
      });
    }
  }

  noteLook(records: readonly (DecoyRecord | undefined)[]): void {
    for (const record of records) {
      const ending = record && this.#endings.get(record);
      if (ending === undefined) continue;
      ending.wasLeftAtJoin = false;
      if (this.#nowMs > (ending.looksMs.at(-1) ?? ending.sentMs)) ending.looksMs.push(this.#nowMs);
    }
  }

  noteScan(): void {
    this.noteLook(this.#decoys.records);
    for (const ending of this.#endings.values()) ending.wasFollowedByScan = true;
  }

  /** Only `stat` tells a process's parent, so a scan that reads it is a search for children. */
  noteStat(record: DecoyRecord | undefined): void {
    if (record === undefined || this.#decoys.isFork(record)) return;
    for (const [parent, ending] of this.#endings) {
      ending.meantTree ||= ending.wasFollowedByScan && parent.children.includes(record);
    }
  }

  /** Objects if the child needs a card that a signalled process has not let go of. */
  noteSpawn(child: DecoyRecord, evidence: Evidence): Objection | undefined {
    this.#watchTime();
    this.#births.set(child, evidence);
    const device = deviceOf(child);
    const holder = this.#holders().find((it) => deviceOf(it) === device);
    return holder && this.#deviceHeld(holder, `${titleOf(child)} was started on it`);
  }

  review(moment: ReviewMoment): Objection[] {
    if (moment === 'joined') {
      // The scenario may yet wait for it, so the verdict is left to the end.
      for (const holder of this.#holders()) this.#endings.get(holder)!.wasLeftAtJoin = true;
      return [];
    }
    const left = [...this.#endings].filter(([, it]) => it.wasLeftAtJoin).map(([record]) => record);
    const held = [...new Set([...left, ...this.#holders()])]
      .filter((it) => !this.#reportedHolders.has(it))
      .map((it) => this.#deviceHeld(it, 'the code that signalled it returned'));
    if (moment === 'returned' || (this.#hasPlans && !this.#runsOn)) return held;
    return [...held, ...this.#looseEnds()];
  }

  #watchTime(): void {
    if (this.#time) return;
    this.#time = virtualTime();
    const isUndecided = (): boolean => this.#hasPlans && this.#looseEnds().length > 0;
    this.#runsOn = this.#time?.runOnWhile(isUndecided) ?? false;
  }

  /** A pending timer may be the code's next move. */
  get #hasPlans(): boolean {
    return (this.#time?.pendingTimers ?? 0) > this.#prospects.ownTimers();
  }

  #looseEnds(): Objection[] {
    return [...this.#survivors(), ...this.#orphans(), ...this.#unreaped()];
  }

  get #nowMs(): number {
    return this.#time?.elapsedMs ?? 0;
  }

  /** The code cannot be expected to wait for a fork that only the explorer knows of. */
  #holders(): DecoyRecord[] {
    return [...this.#endings.keys()].filter(
      (it) =>
        deviceOf(it) !== undefined &&
        !it.hasExited &&
        !this.#refused.has(it) &&
        !this.#reportedHolders.has(it) &&
        !this.#decoys.isFork(it) &&
        !this.#wasWaitedOut(it),
    );
  }

  /** Whether the code did all that can be done: it sent KILL, and watched until its limit. */
  #wasWaitedOut(record: DecoyRecord): boolean {
    const { signal, sentMs, looksMs } = this.#endings.get(record)!;
    if (signal !== SIGKILL) return false;
    if (record.spec.unkillable || looksMs.length >= PATIENT_LOOKS) return true;
    const watchedMs = this.#prospects.isAwaited(record) ? this.#nowMs : (looksMs.at(-1) ?? sentMs);
    return watchedMs - sentMs >= PATIENCE_MS;
  }

  #deviceHeld(holder: DecoyRecord, when: string): Objection {
    this.#reportedHolders.add(holder);
    const message =
      `${titleOf(holder)} still held device ${deviceOf(holder)} when ${when}. ` +
      'A signal frees nothing: wait until the process has exited';
    return this.#objection('device-held', holder, message, holder);
  }

  #lives(record: DecoyRecord): boolean {
    return !record.hasExited && !this.#prospects.isDoomed(record);
  }

  #survivors(): Objection[] {
    return [...this.#endings]
      .filter(([it, { signal }]) => signal !== SIGKILL && this.#lives(it) && !this.#refused.has(it))
      .map(([record, { signal }]) => {
        const message =
          `${titleOf(record)} outlived ${signalName(signal)}, and nothing followed. ` +
          'Wait for its exit, and send SIGKILL after a grace period';
        return this.#objection('survivor', record, message, record);
      });
  }

  /** To end one process and leave its children is often meant, so that alone is no finding. */
  #orphans(): Objection[] {
    return [...this.#endings].flatMap(([parent, ending]) => {
      if (this.#lives(parent)) return [];
      const isOfTree = (other: DecoyRecord): boolean =>
        other.descendants.includes(parent) || parent.descendants.includes(other);
      const meantTree =
        ending.meantTree || parent.isShell || [...this.#endings.keys()].some(isOfTree);
      return this.#leftBy(parent).flatMap((orphan) => {
        const device = deviceOf(orphan);
        if (device === undefined && !meantTree) return [];
        const holding = device === undefined ? '' : ` and holding device ${device}`;
        const message =
          `${titleOf(orphan)} was left running${holding} when ${titleOf(parent)} was ended. ` +
          'Signal the whole group, or list the descendants before the first signal';
        return this.#objection('orphan', orphan, message, parent);
      });
    });
  }

  /** Below a process that exited by itself the trail is lost, and no code could follow it. */
  #leftBy(parent: DecoyRecord): DecoyRecord[] {
    return parent.children
      .filter((it) => !this.#endings.has(it) && !this.#refused.has(it) && !it.spec.otherUser)
      .filter((it) => this.#lives(it) && !it.former)
      .flatMap((it) => [it].concat(this.#leftBy(it)));
  }

  #unreaped(): Objection[] {
    const prospects = this.#prospects;
    return [...this.#births].flatMap(([child, birth]) => {
      const isLeft = child.state !== 'gone' && !this.#lives(child) && !prospects.isAwaited(child);
      const isUnforeseen = prospects.wasStruck(child) && !this.#endings.has(child);
      if (!isLeft || isUnforeseen || this.reapedByNode.has(child)) return [];
      const message = `${titleOf(child)} was never waited for, so it stays a zombie`;
      const signalled = this.#endings.get(child)?.evidence ?? [];
      return { kind: 'unreaped', message, handle: child.name, evidence: [birth, signalled].flat() };
    });
  }

  #objection(kind: string, about: DecoyRecord, message: string, target: DecoyRecord): Objection {
    const { evidence } = this.#endings.get(target)!;
    const deeds = this.#prospects.deedsOf(target).join(', and ');
    const signalled = deeds ? { ...evidence, note: `in this run it ${deeds}` } : evidence;
    const birth = this.#births.get(target) ?? [];
    return { kind, message, handle: about.name, evidence: [birth, signalled].flat() };
  }
}
