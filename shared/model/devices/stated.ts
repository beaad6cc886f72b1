import { z } from 'zod';
import type { KubeObject } from '../kinds.ts';
import { parseObject } from '../kubernetes/parse.ts';
import { parseYaml } from '../yaml-annotation.ts';
import { type Device, deviceFacts } from './device.ts';

/** On a NodeOverlay: the devices that nodes of its types will publish. */
export const STATED_DEVICES = 'joiner.sh/devices';

const EXAMPLE = `Write a list such as "[{ driver: fpga.example.com, count: 2, attributes: { model: { string: u250 } } }]".`;

const stated = z
  .string()
  .transform((text, context): unknown => {
    const written = parseYaml(text);
    if (written !== undefined) return written;
    context.addIssue({ code: 'custom', message: 'It is not YAML.', params: { fix: EXAMPLE } });
    return z.NEVER;
  })
  .pipe(
    z
      .array(
        z.strictObject(
          { ...deviceFacts.shape, driver: z.string(), count: z.int().min(1).max(128).default(1) },
          EXAMPLE,
        ),
      )
      .max(128),
  )
  .transform((kinds) => kinds.flatMap(({ count, ...device }) => Array.from({ length: count }, () => device)));

const annotated = z.object({
  metadata: z.object({ annotations: z.object({ [STATED_DEVICES]: stated.optional() }).optional() }),
});

/** Throws `InvalidObject` for an annotation that cannot be read. */
export const statedDevices = (object: KubeObject): Device[] | undefined =>
  parseObject(annotated, object).metadata.annotations?.[STATED_DEVICES];
