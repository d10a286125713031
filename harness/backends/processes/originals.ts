/** Read when the declaration loads. The sides load later, when a test may have mocked it. */
export const OWN_UID: number = process.getuid?.() ?? 1000;
