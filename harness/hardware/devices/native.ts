/** The addon's exports for asking about devices, from native/chip/binding.cpp. */
import { loadAddon } from '../addon.ts';

/** A negative status means that the device does not work, and the text says why. */
export interface ProbeReply {
  readonly status: number;
  readonly text: string;
}

export interface DeviceAddon {
  inspectChipDriver(path: string): {
    name: string;
    target: string;
    /** By device. What the driver does not know is empty, or all zeros. */
    cards: { uuid: string; pciAddress: string }[];
  };
  describeChipDevice(
    path: string,
    device: number,
    measure: boolean,
  ): { name: string; totalBytes: number; freeBytes: number | undefined };
  /** A probe runs on a thread of its own, because a driver can hang. */
  ChipThread: new (
    path: string,
    onReply: (reply: ProbeReply) => void,
  ) => { probe(device: number): void; close(): void };
}

export function deviceAddon(): DeviceAddon {
  return loadAddon() as unknown as DeviceAddon;
}
