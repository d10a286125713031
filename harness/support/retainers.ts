/** Explains why an object is still alive, from a heap snapshot. */
import v8 from 'node:v8';
import { UsageError } from './errors.ts';
import { collectGarbage } from './garbage.ts';
import { nextTurn } from './real-time.ts';

interface Snapshot {
  readonly snapshot: {
    readonly meta: {
      readonly node_fields: string[];
      readonly node_types: [string[]];
      readonly edge_fields: string[];
      readonly edge_types: [string[]];
    };
  };
  readonly nodes: number[];
  readonly edges: number[];
  readonly strings: string[];
}

interface Edge {
  readonly type: string;
  readonly name: string;
  readonly from: number;
  readonly to: number;
}

const ATTEMPTS = 3;
/** A property name by which the snapshot's copy of the caller's WeakRef can be found. */
const MARKER = 'stuntrig: the reference in question';

/**
 * Forces collections. Resolves to `undefined` if the target is gone, and otherwise to the shortest
 * chain of references that keeps it alive, one link a line, ending at the target.
 */
export async function retainersOf(reference: WeakRef<object>): Promise<string[] | undefined> {
  if (!(reference instanceof WeakRef)) {
    throw new UsageError(
      'A collection check needs `new WeakRef(object)`: passing the object itself keeps it alive.',
    );
  }
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    await collectGarbage();
    if (reference.deref() === undefined) return undefined;
  }
  await nextTurn();
  const graph = new HeapGraph(await takeSnapshot(reference));
  const target = graph.markedTarget();
  return target === undefined ? undefined : graph.describe(graph.pathTo(target));
}

async function takeSnapshot(reference: WeakRef<object>): Promise<Snapshot> {
  Reflect.set(reference, MARKER, reference);
  const stream = v8.getHeapSnapshot();
  Reflect.deleteProperty(reference, MARKER);
  return JSON.parse(Buffer.concat(await stream.toArray()).toString()) as Snapshot;
}

class HeapGraph {
  readonly #data: Snapshot;
  readonly #nodeWidth: number;
  readonly #edgeWidth: number;
  /** Where each node's edges begin, with one more entry for the end. */
  readonly #firstEdge: Uint32Array;

  constructor(data: Snapshot) {
    const { node_fields: nodeFields, edge_fields: edgeFields } = data.snapshot.meta;
    this.#data = data;
    this.#nodeWidth = nodeFields.length;
    this.#edgeWidth = edgeFields.length;
    const count = data.nodes.length / this.#nodeWidth;
    const edgeCount = nodeFields.indexOf('edge_count');
    this.#firstEdge = new Uint32Array(count + 1);
    for (let node = 0; node < count; node++) {
      const edges = data.nodes[node * this.#nodeWidth + edgeCount]!;
      this.#firstEdge[node + 1] = this.#firstEdge[node]! + edges * this.#edgeWidth;
    }
  }

  markedTarget(): number | undefined {
    for (let node = 0; node < this.#firstEdge.length - 1; node++) {
      if (this.#type(node) !== 'object') continue;
      const edges = this.#edges(node);
      if (edges.some((edge) => edge.type === 'property' && edge.name === MARKER)) {
        return edges.find((edge) => edge.type === 'weak')?.to;
      }
    }
    return undefined;
  }

  /** Breadth first from the root. An entry of a WeakMap counts only as a link from its key. */
  pathTo(target: number): Edge[] {
    const arrivals = new Map<number, Edge | undefined>([[0, undefined]]);
    for (const node of arrivals.keys()) {
      if (arrivals.has(target)) break;
      for (const edge of this.#edges(node)) {
        if (edge.type === 'weak' || arrivals.has(edge.to)) continue;
        if (edge.name.includes('pair in WeakMap') && this.#type(node) === 'array') continue;
        arrivals.set(edge.to, edge);
      }
    }
    const path: Edge[] = [];
    for (let edge = arrivals.get(target); edge; edge = arrivals.get(edge.from)) path.unshift(edge);
    return path;
  }

  /** V8's own bookkeeping nodes are folded into the link that crosses them. */
  describe(path: readonly Edge[]): string[] {
    const lines: string[] = [];
    let link = '';
    for (const edge of path) {
      link = this.#leadsToStack(edge) ? 'a frame of its unread stack' : (linkText(edge) ?? link);
      const name = this.#visibleName(edge.to);
      if (name === undefined && edge !== path.at(-1)) continue;
      lines.push(`${link || (lines.length === 0 ? '(root)' : '(internal)')} -> ${name ?? '?'}`);
      link = '';
    }
    return lines;
  }

  /** The edge to an error's frames has a nameless symbol on some versions of Node. */
  #leadsToStack({ name, to }: Edge): boolean {
    return name.includes('stack_symbol') || /ErrorStackData|CallSiteInfo/.test(this.#name(to));
  }

  #name(node: number): string {
    return this.#data.strings[this.#data.nodes[node * this.#nodeWidth + 1]!]!;
  }

  #visibleName(node: number): string | undefined {
    const name = this.#name(node);
    if (this.#type(node) === 'closure') return `function ${name || '(anonymous)'}`;
    return this.#type(node) === 'object' && !name.startsWith('system /') ? name : undefined;
  }

  #type(node: number): string {
    return this.#data.snapshot.meta.node_types[0][this.#data.nodes[node * this.#nodeWidth]!]!;
  }

  #edges(from: number): Edge[] {
    const { edges, strings, snapshot } = this.#data;
    const found: Edge[] = [];
    for (let at = this.#firstEdge[from]!; at < this.#firstEdge[from + 1]!; at += this.#edgeWidth) {
      const type = snapshot.meta.edge_types[0][edges[at]!]!;
      const label = edges[at + 1]!;
      const name = type === 'element' || type === 'hidden' ? String(label) : strings[label]!;
      found.push({ type, name, from, to: edges[at + 2]! / this.#nodeWidth });
    }
    return found;
  }
}

function linkText({ type, name }: Edge): string | undefined {
  if (name.includes('pair in WeakMap')) return 'its value in a WeakMap';
  if (type === 'property') return `.${name}`;
  if (type === 'context') return `variable ${name}`;
  return type === 'element' ? `[${name}]` : undefined;
}
