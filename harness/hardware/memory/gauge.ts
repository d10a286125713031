/** What preflight reads: device memory and who holds it. A figure that is unknown is never 0. */

export interface MemoryHolder {
  readonly pid: number;
  /** Not every driver keeps this. */
  readonly usedBytes?: number | undefined;
  /** Missing if the process cannot be seen from here, as in another container. */
  readonly command?: string | undefined;
}

export interface DeviceReading {
  readonly device: number;
  /** The card behind that number, where the gauge can tell. */
  readonly uuid?: string | undefined;
  readonly pciAddress?: string | undefined;
  /** The figures, or why there are none. */
  readonly memory: { readonly totalBytes: number; readonly freeBytes: number } | string;
  /** The processes, or why they cannot be listed. */
  readonly holders: readonly MemoryHolder[] | string;
}

export interface MemoryReading {
  /** Such as `NVML`. */
  readonly source: string;
  /** The devices, or why none can be read. */
  readonly devices: readonly DeviceReading[] | string;
}

export interface MemoryGauge {
  read(): MemoryReading;
}
