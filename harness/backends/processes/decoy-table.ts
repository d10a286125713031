/** The test's view of a table: every process that it ever had, by identity and not by number. */
import { inspect } from 'node:util';
import { type SideContext, UsageError } from '../../backend.ts';
import type { Decoy, DecoySpec, DeviceHolder, ExitStatus, SpawnTraits } from './api.ts';
import { imageOf, programName, traitBits } from './arguments.ts';
import { CALLER_ID, Errno, INIT_ID } from './codes.ts';
import {
  type Birth,
  FIRST_IMAGES,
  type Image,
  type ProcessDescription,
  type ProcessesEngine,
} from './engine.ts';
import { OUT_OF_REACH } from './numbering.ts';
import { OWN_UID } from './originals.ts';
import { exitStatusOf } from './signals.ts';

export type Spec = DecoySpec & SpawnTraits;

const SHELL = /^(?:ba|da|z)?sh$/;

export class DecoyRecord implements Decoy {
  readonly name: string;
  readonly signals: string[] = [];
  pid = 0;
  /** Whether its script runs in this process, which then decides how it behaves. */
  runsScript = false;
  argv: readonly string[];
  readonly #spec: Spec;
  readonly #children: DecoyRecord[] = [];
  #id = 0;
  #former: DecoyRecord | undefined;
  #describe: (() => ProcessDescription) | undefined;

  /** `former` is the process whose pid a bystander takes. */
  constructor(spec: Spec, former?: DecoyRecord) {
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

  get former(): DecoyRecord | undefined {
    return this.#former;
  }

  get children(): DecoyRecord[] {
    return this.#children;
  }

  /** Those born below it, whoever has adopted them since. */
  get descendants(): DecoyRecord[] {
    return this.#children.flatMap((child) => [child].concat(child.descendants));
  }

  /** Those of them that have inherited its output. A bystander was never its to start. */
  get heirs(): DecoyRecord[] {
    return this.#children
      .filter((child) => !child.spec.redirectsOutput && !child.former)
      .flatMap((child) => [child].concat(child.heirs));
  }

  /** Whether it is a shell that runs a command, so that the real work is done by its child. */
  get isShell(): boolean {
    return SHELL.test(programName(this.argv)) && /^-\w*c$/.test(this.argv[1] ?? '');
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

  bind(engine: ProcessesEngine, id: number): void {
    this.#id = id;
    this.#describe = () => engine.describe(id);
    this.pid = OUT_OF_REACH.fromEngine(this.#describe().pid);
  }

  /** Keeps its last state, for assertions that come after the rig has closed. */
  freeze(): void {
    const last = this.#describe!();
    this.#describe = () => last;
  }
}

export class DecoyTable {
  /** By id, less 1. */
  readonly records: DecoyRecord[] = [];
  readonly #engine: ProcessesEngine;
  readonly #context: SideContext;
  readonly #byPid = new Map<number, DecoyRecord>();
  #fork: DecoyRecord | undefined;

  constructor(engine: ProcessesEngine, context: SideContext) {
    this.#engine = engine;
    this.#context = context;
    for (const [index, { argv }] of FIRST_IMAGES.entries()) {
      const id = index + 1;
      this.#enrol(new DecoyRecord({ argv, otherUser: id === INIT_ID }), id, this.records.at(-1));
    }
  }

  byId(id: number): DecoyRecord {
    return this.records[id - 1]!;
  }

  /** The last to have had that pid. */
  byPid(pid: number): DecoyRecord | undefined {
    return this.#byPid.get(pid);
  }

  /** Refuses anything but a process of this table that has been started. */
  own(where: string, decoy: Decoy): DecoyRecord {
    if (decoy instanceof DecoyRecord && this.records[decoy.id - 1] === decoy) return decoy;
    const given =
      decoy instanceof DecoyRecord ? `${decoy.name}, which is not in it` : inspect(decoy);
    throw new UsageError(`${where} needs a decoy of this process table, and was given ${given}.`);
  }

  /** The same, and neither init nor the caller, which cannot end. */
  mortal(where: string, decoy: Decoy): DecoyRecord {
    const record = this.own(where, decoy);
    if (record.id !== INIT_ID && record.id !== CALLER_ID) return record;
    throw new UsageError(`${where} cannot end ${record.name}: the table needs it.`);
  }

  /** Starts it and its children. Returns an errno if its number is taken, or none is left. */
  start(record: DecoyRecord, sameTick = false, parent = this.#parentOf(record)): number {
    const { spec, former } = record;
    if (spec.unkillable && !this.#engine.isFake) {
      this.#context.fakeOnly('a real process cannot be put into uninterruptible sleep');
    }
    const image = imageOf(spec.argv);
    const succeeds: Birth['succeeds'] = former && { id: former.id, sameTick };
    const id = this.#engine.start({
      parentId: parent.id,
      traits: traitBits(spec),
      image,
      succeeds,
    });
    if (id === Errno.ESRCH) {
      const state = parent.spec.unkillable ? 'unkillable' : parent.state;
      throw new UsageError(`${parent.name} is ${state}, so it cannot start ${record.name}.`);
    }
    if (id < 0) return id;
    record.argv = image.argv;
    this.#enrol(record, id, parent);
    for (const child of spec.children ?? []) {
      const status = this.start(new DecoyRecord(child), false, record);
      if (status < 0) return status;
    }
    if (spec.stopped) this.#engine.stop(id);
    if (spec.zombie || spec.exitCode !== undefined) this.#engine.exit(id, spec.exitCode ?? 0);
    return 0;
  }

  /** Starts the one process that the explorer adds to those of the test. */
  fork(record: DecoyRecord): void {
    if (this.start(record) === 0) this.#fork = record;
  }

  get hasFork(): boolean {
    return this.#fork !== undefined;
  }

  isFork(record: DecoyRecord): boolean {
    return record === this.#fork;
  }

  /** On the real side it would be dead by now, and both sides must be offered the same choices. */
  isDying({ id }: DecoyRecord): boolean {
    return this.#engine.events().some((event) => event.id === id);
  }

  /** An exit of its own accord. It takes its fork along, which the test knows nothing of. */
  exit(record: DecoyRecord, code: number): void {
    if (this.#fork?.spec.parent === record && !record.hasExited)
      this.#engine.exit(this.#fork.id, 0);
    this.#engine.exit(record.id, code);
  }

  exec(record: DecoyRecord, image: Image): void {
    this.#engine.exec(record.id, image);
    record.argv = image.argv;
  }

  holders(): DeviceHolder[] {
    return this.records
      .filter((it) => it.spec.deviceMemory && !it.hasExited)
      .map(({ pid, spec: { deviceMemory } }) => ({
        pid,
        device: deviceMemory!.device ?? 0,
        usedBytes: deviceMemory!.usedBytes,
      }));
  }

  #parentOf({ spec, name }: DecoyRecord): DecoyRecord {
    return spec.parent ? this.own(`The parent of ${name}`, spec.parent) : this.byId(INIT_ID);
  }

  #enrol(record: DecoyRecord, id: number, parent: DecoyRecord | undefined): void {
    record.bind(this.#engine, id);
    this.records.push(record);
    this.#byPid.set(record.pid, record);
    parent?.children.push(record);
  }
}

export function titleOf({ name, pid }: DecoyRecord): string {
  return `${name} (${pid})`;
}
