/** The test's view of a table: every process that it ever had, by identity and not by number. */
import { inspect } from 'node:util';
import { UsageError } from '../../core/errors.ts';
import type { SideContext } from '../../core/side.ts';
import type { Decoy, DecoySpec, ExitStatus, MemoryHolder, SpawnTraits } from './api.ts';
import { Errno } from './error.ts';
import {
  type Birth,
  CALLER_ID,
  type Description,
  FIRST_IMAGES,
  type Image,
  INIT_ID,
  type Kernel,
} from './kernel.ts';
import { OUT_OF_REACH } from './numbering.ts';
import { exitStatusOf } from './signals.ts';
import { imageOf, programName, traitBits } from './spec.ts';

export type Spec = DecoySpec & SpawnTraits;

const OWN_UID = process.getuid?.() ?? 1000;

export class Member implements Decoy {
  readonly name: string;
  readonly signals: string[] = [];
  pid = 0;
  argv: readonly string[];
  readonly #spec: Spec;
  readonly #children: Member[] = [];
  #id = 0;
  #former: Member | undefined;
  #describe: (() => Description) | undefined;

  /** `former` is the process whose pid a bystander takes. */
  constructor(spec: Spec, former?: Member) {
    this.name = spec.name ?? programName(spec.argv);
    this.argv = spec.argv;
    this.#spec = spec;
    this.#former = former;
    if (former) this.pid = former.pid;
  }

  get id(): number {
    return this.#id;
  }

  get spec(): Spec {
    return this.#spec;
  }

  get former(): Member | undefined {
    return this.#former;
  }

  get children(): Member[] {
    return this.#children;
  }

  get state(): Decoy['state'] {
    return this.#describe?.().phase ?? 'unstarted';
  }

  get exit(): ExitStatus | undefined {
    return this.hasExited ? exitStatusOf(this.#describe!().status) : undefined;
  }

  get hasExited(): boolean {
    const { state } = this;
    return state === 'zombie' || state === 'gone';
  }

  get uid(): number {
    return this.#spec.otherUser ? OWN_UID + 1 : OWN_UID;
  }

  bind(kernel: Kernel, id: number): void {
    this.#id = id;
    this.#describe = () => kernel.describe(id);
    this.pid = OUT_OF_REACH.fromKernel(this.#describe().pid);
  }

  /** Keeps its last state, for assertions that come after the rig has closed. */
  freeze(): void {
    const last = this.#describe!();
    this.#describe = () => last;
  }
}

export class Roster {
  /** By id, less 1. */
  readonly members: Member[] = [];
  readonly #kernel: Kernel;
  readonly #context: SideContext;
  readonly #byPid = new Map<number, Member>();

  constructor(kernel: Kernel, context: SideContext) {
    this.#kernel = kernel;
    this.#context = context;
    for (const [index, { argv }] of FIRST_IMAGES.entries()) {
      const id = index + 1;
      this.#enrol(new Member({ argv, otherUser: id === INIT_ID }), id, this.members.at(-1));
    }
  }

  byId(id: number): Member {
    return this.members[id - 1]!;
  }

  /** The last to have had that pid. */
  byPid(pid: number): Member | undefined {
    return this.#byPid.get(pid);
  }

  /** Refuses anything but a process of this table that has been started. */
  own(where: string, decoy: Decoy): Member {
    if (decoy instanceof Member && this.members[decoy.id - 1] === decoy) return decoy;
    const given = decoy instanceof Member ? `${decoy.name}, which is not in it` : inspect(decoy);
    throw new UsageError(`${where} needs a decoy of this process table, and was given ${given}.`);
  }

  /** The same, and neither init nor the caller, which cannot end. */
  mortal(where: string, decoy: Decoy): Member {
    const member = this.own(where, decoy);
    if (member.id !== INIT_ID && member.id !== CALLER_ID) return member;
    throw new UsageError(`${where} cannot end ${member.name}: the table needs it.`);
  }

  /** Starts it and its children. Returns an errno if its number is taken, or none is left. */
  start(member: Member, sameTick = false, parent = this.#parentOf(member)): number {
    const { spec, former } = member;
    if (spec.unkillable && !this.#kernel.isFake) {
      this.#context.fakeOnly('a real process cannot be put into uninterruptible sleep');
    }
    const image = imageOf(spec.argv);
    const succeeds: Birth['succeeds'] = former && { id: former.id, sameTick };
    const id = this.#kernel.start({
      parentId: parent.id,
      traits: traitBits(spec),
      image,
      succeeds,
    });
    if (id === Errno.ESRCH) {
      const state = parent.spec.unkillable ? 'unkillable' : parent.state;
      throw new UsageError(`${parent.name} is ${state}, so it cannot start ${member.name}.`);
    }
    if (id < 0) return id;
    member.argv = image.argv;
    this.#enrol(member, id, parent);
    for (const child of spec.children ?? []) {
      const status = this.start(new Member(child), false, member);
      if (status < 0) return status;
    }
    if (spec.stopped) this.#kernel.stop(id);
    if (spec.zombie || spec.exitCode !== undefined) this.#kernel.exit(id, spec.exitCode ?? 0);
    return 0;
  }

  exec(member: Member, image: Image): void {
    this.#kernel.exec(member.id, image);
    member.argv = image.argv;
  }

  holders(): MemoryHolder[] {
    return this.members
      .filter((it) => it.spec.deviceMemory && !it.hasExited)
      .map(({ pid, spec: { deviceMemory } }) => ({
        pid,
        device: deviceMemory!.device ?? 0,
        usedBytes: deviceMemory!.usedBytes,
      }));
  }

  #parentOf({ spec, name }: Member): Member {
    return spec.parent ? this.own(`The parent of ${name}`, spec.parent) : this.byId(INIT_ID);
  }

  #enrol(member: Member, id: number, parent: Member | undefined): void {
    member.bind(this.#kernel, id);
    this.members.push(member);
    this.#byPid.set(member.pid, member);
    parent?.children.push(member);
  }
}
