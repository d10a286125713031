/** What stands behind each object that the code under test holds. */
import type { Evidence } from '../../backend.ts';
import { type HiddenField, hiddenField } from './hidden-field.ts';
import type { Kind, Method } from './interfaces.ts';

/** The side of one rig, as its objects reach it. */
export interface PeerOwner {
  invoke(self: GpuPeer, front: object, method: Method, args: unknown[]): unknown;
  mapState(buffer: GpuPeer): string;
  /** `cause` is the injected fault, if it is one. */
  lose(device: GpuPeer, cause?: unknown): void;
}

export interface DeviceLoss {
  readonly reason: 'unknown' | 'destroyed';
  readonly message: string;
  /** The injected fault, if it was one. */
  readonly cause?: unknown;
}

export class GpuPeer {
  readonly kind: Kind;
  /** Its handle in the model, or 0 if it has none. */
  readonly id: number;
  /** A device is its own, and so is what belongs to no device. */
  readonly device: GpuPeer;
  /** The values of its attributes. */
  readonly fields: Record<string, unknown>;
  owner: PeerOwner | undefined;
  /** Dawn's object, on the real side. */
  native: object | undefined;
  /** Its name in reports, and the calls that a finding about it points at. */
  name: string | undefined;
  created: Evidence | undefined;
  changed: Evidence | undefined;
  /** For a device. */
  loss: DeviceLoss | undefined;
  /** The injected fault that left it invalid. */
  cause: unknown;

  constructor(
    kind: Kind,
    id: number,
    device: GpuPeer | undefined,
    fields: Record<string, unknown>,
  ) {
    this.kind = kind;
    this.id = id;
    this.device = device ?? this;
    this.fields = fields;
  }

  get description(): string {
    const { label } = this.fields;
    const name = this.name ?? `a ${this.kind}`;
    return label ? `${name} (${JSON.stringify(label)})` : name;
  }
}

export const PEER: HiddenField<GpuPeer> = hiddenField();
export const peerOf: (value: unknown) => GpuPeer | undefined = PEER.of;
