import type { KubeObject } from '../../shared/model/kinds.ts';
import type { World } from '../memory/world.ts';
import { ec2Fleet, takeCensus } from './census.ts';
import type { Stage } from './stage.ts';

const pathOf = ({ metadata }: KubeObject): string => [metadata.namespace, metadata.name].filter(Boolean).join('/');

export const memoryStage = (world: World): Stage => ({
  aws: world.aws,
  events: world.hub.reports,
  now: () => world.now,
  census: () => takeCensus((kind) => world.list(kind), ec2Fleet(world.ec2)),
  apply: async (objects) => world.apply(...objects),
  patch: async (object, patch) => world.patch(object.kind ?? '', pathOf(object), patch),
  async remove(objects) {
    for (const object of objects) world.delete(object.kind ?? '', pathOf(object));
  },
  async until(what, check) {
    let failure: unknown;
    const holdsOrFails = (): boolean => {
      try {
        return check();
      } catch (error) {
        failure = error;
        return true;
      }
    };
    await world.until(holdsOrFails).catch(() => {
      throw new Error(`Gave up waiting for ${what}.\n${world.describe()}`);
    });
    if (failure) throw failure;
  },
  troubles: async () => world.deadLetters.map(({ body }) => `This message became a dead letter: ${body}`),
});
