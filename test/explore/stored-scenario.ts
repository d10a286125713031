/** The stored tokens were made from this scenario. It offers every kind of choice. Never edit it. */
import { setImmediate as immediate, setTimeout as sleep } from 'node:timers/promises';
import { type Scenario, transferBackend } from 'stuntrig';

/** It fails with the order of what happened, so a token that changes its meaning is noticed. */
export const stored: Scenario = async (rig) => {
  const log: unknown[] = [rig.choose('value', ['x', 'y', 'z'])];
  const { api } = rig.resource('conn');
  const transfer = await rig.use(transferBackend);
  transfer.mayFail();
  const flag = rig.word('flag');
  await rig.concurrently({
    async user() {
      const conn = await api.create().catch(() => void log.push('no create'));
      if (conn === undefined) return;
      for (const call of [api.use, api.use, api.destroy]) {
        log.push(
          await call(conn).then(
            () => 'ok',
            () => 'fault',
          ),
        );
      }
    },
    async poller() {
      while ((await flag.load()) === 0);
      log.push('seen');
    },
    async sleeper() {
      await immediate();
      await sleep(10);
      log.push(await flag.add(1), Math.floor(100 * Math.random()));
    },
    async dropper() {
      const target = {};
      new FinalizationRegistry(() => log.push('finalized')).register(target, undefined);
      rig.drop(target);
      await rig.step('dropped');
      for (let hop = 0; hop < 3; hop++) log.push(await Promise.resolve(`hop${hop}`));
    },
    async notifier() {
      const [from, to] = ['from', 'to'].map((name) => transfer.api.createAgent(name)) as [
        never,
        never,
      ];
      for (const agent of [from, to]) transfer.api.createBackend(agent, 'UCX');
      transfer.api.loadRemoteMD(from, transfer.api.getLocalMD(to));
      transfer.api.genNotif(from, 'to', 'hello');
      await rig.step('sent');
      log.push(`notifs${transfer.api.getNotifs(to).size}`);
      for (const agent of [from, to]) transfer.api.destroyAgent(agent);
    },
  });
  throw new Error(log.join(' '));
};
