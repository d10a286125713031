/** The transfer backend over the client's memory and files, and in hardware mode over its NIXL. */
import { Status } from '../../backends/transfer/codes.ts';
import { statusNamed } from '../../backends/transfer/error.ts';
import { DescList, StridedList } from '../../backends/transfer/lists.ts';
import type { CopyFailure, MemoryOwner } from '../../backends/transfer/memory-owner.ts';
import type { Range } from '../../backends/transfer/ranges.ts';
import { type SuppliedEngine, transferBackendOver } from '../../backends/transfer/supplied.ts';
import type { RemoteClient } from './client.ts';
import type { ClientRequest } from './messages.ts';

/** Its result has whatever type the caller gives it. */
type Ask = (name: string, ...args: unknown[]) => never;
type CopyAnswer = [lost: number[], why?: CopyFailure, side?: 'source' | 'target', row?: number];

function plain(value: unknown): unknown {
  if (value instanceof StridedList) return { memType: value.memType, runs: value.runs };
  return value instanceof DescList ? { memType: value.memType, rows: value.rows } : value;
}

/** A transfer may land while another rig is being served, so each question names its own. */
function askerOf(client: RemoteClient): Ask {
  const rig = client.active;
  return (name, ...args) => client.askFor(rig, 'transfer', name, ...args.map(plain)) as never;
}

function firstUsed(rows: number[], list: DescList): Range | undefined {
  if (rows.length === 0) return undefined;
  const lost = new DescList(list.memType, Float64Array.from(rows));
  return lost.ranges().find((range) => list.bytes.countWithin(range) > 0);
}

function memoryOf(client: RemoteClient): MemoryOwner {
  const ask = askerOf(client);
  const rig = client.active;
  /** The registered ranges that are gone, as rows. That holds until the client's code next runs. */
  let known: { readonly since: ClientRequest; readonly lost: number[] } | undefined;
  function lostRows(): number[] {
    const since = client.latest!;
    if (known?.since === since) return known.lost;
    known = { since, lost: (client.active === rig && since['lost']) || ask('lost') };
    return known.lost;
  }
  return {
    copy(order) {
      const [lost, why, side, row] = ask('copy', order.source, order.target) as CopyAnswer;
      known = { since: client.latest!, lost };
      if (why) order.fail(why, order[side!].at(row!));
    },
    findUnmapped: (list) => firstUsed(lostRows(), list),
    isDangling: (list) => firstUsed(ask('dangling'), list) !== undefined,
    identifyFile: (fd) => ask('identify_file', fd),
    statFile: (path) => ask('stat_file', path),
    digest: (list) => ask('digest', list),
  };
}

/** The client has each of the engine's calls under its name, and names the error of one that fails. */
function engineOf(client: RemoteClient): SuppliedEngine {
  const ask = askerOf(client);
  const description: string = ask('open_nixl');
  const call =
    (name: string) =>
    (...args: unknown[]): unknown => {
      const { value, error } = ask('nixl', name, ...args) as { value?: unknown; error?: string };
      return error === undefined ? (value ?? Status.success) : statusNamed(error);
    };
  const members = (ask('nixl_calls') as string[]).map((name) => [name, call(name)]);
  return { ...Object.fromEntries(members), description } as SuppliedEngine;
}

export function transferFor(client: RemoteClient): ReturnType<typeof transferBackendOver> {
  return transferBackendOver({
    memory: () => memoryOf(client),
    engine: () => engineOf(client),
    collectsAgents: true,
  });
}
