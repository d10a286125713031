/** Read when the declaration loads. The sides load later, when another rig may have replaced it. */
import threads from 'node:worker_threads';

export const NODE_THREADS: typeof threads = { ...threads };
