/** Saved when the declaration loads. The sides load later, when a test may have mocked it. */
export const realKill: typeof process.kill = process.kill.bind(process);
