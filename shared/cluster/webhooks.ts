import type { Logger } from '@aws-lambda-powertools/logger';
import { z } from 'zod';
import type { Kube } from '../kube/kube.ts';
import { stringMap } from '../model/api/metadata.ts';
import { SERVICE_KIND, WEBHOOK_KINDS } from '../model/capacity/webhook-kinds.ts';
import { failClosedWebhooksIn, type Webhook } from '../model/capacity/webhooks.ts';
import type { KubeObject } from '../model/kinds.ts';
import { memo } from '../model/memo.ts';
import { podKey } from '../model/pod.ts';
import { selectorOf } from '../model/requirements.ts';

const service = z.object({ spec: z.object({ selector: stringMap.default({}) }) });

/** Undefined if they could not all be read. */
export async function readWebhooks(kube: Kube, logger: Pick<Logger, 'warn'>): Promise<Webhook[] | undefined> {
  const services = new Map<string, Promise<KubeObject | undefined>>();
  async function withPods(webhook: Webhook): Promise<Webhook> {
    const found = await memo(services, podKey(webhook.service), () => kube.get(SERVICE_KIND, webhook.service));
    const podSelector = found ? selectorOf(service.parse(found).spec.selector) : [];
    return podSelector.length > 0 ? { ...webhook, podSelector } : webhook;
  }
  try {
    const configurations = await Promise.all(WEBHOOK_KINDS.map((kind) => kube.list(kind)));
    return await Promise.all(configurations.flat().flatMap(failClosedWebhooksIn).map(withPods));
  } catch (error) {
    logger.warn('The admission webhooks could not be read.', { error });
    return undefined;
  }
}
