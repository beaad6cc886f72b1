import type { Place, Service } from './call.ts';
import { createEc2, type Ec2, type Ec2Setup } from './ec2/ec2.ts';
import { createEks, type Eks } from './eks.ts';
import { createEventBridge, type EventBridge } from './event-bridge.ts';
import type { Iam } from './iam.ts';
import { pricingService } from './pricing.ts';
import { type Billing, createBilling } from './savings-plans.ts';
import { createSecretsManager, type SecretsManager } from './secrets-manager.ts';
import { createSsm, type Ssm } from './ssm.ts';
import type { ZonalShifts } from './zonal-shift.ts';
import { createZonalShifts } from './zonal-shift.ts';

/** One account's services in one region. */
export interface Region {
  readonly accountId: string;
  readonly region: string;
  readonly ec2: Ec2;
  readonly eks: Eks;
  readonly events: EventBridge;
  readonly iam: Iam;
  readonly secrets: SecretsManager;
  readonly ssm: Ssm;
  readonly arc: ZonalShifts;
  readonly billing: Billing;
  /** By the name that requests are signed for. */
  readonly services: Readonly<Record<string, Service>>;
}

export const DISCOVERY_TAGS = { 'karpenter.sh/discovery': 'sandbox' };

/** It comes with a subnet in each zone and a security group, all with `DISCOVERY_TAGS`. */
export function createRegion(
  place: Place,
  iam: Iam,
  setup: Pick<Ec2Setup, 'catalog' | 'behaviour' | 'market'>,
): Region {
  const events = createEventBridge(place);
  const readParameter = (name: string): string | undefined => ssm.parameters.get(name) ?? ec2.publicImages.idFor(name);
  const ec2 = createEc2({ place, iam, events, readParameter, ...setup });
  const eks = createEks(place);
  const arc = createZonalShifts(place, eks);
  const secrets = createSecretsManager(place);
  const ssm = createSsm(place, ec2.publicImages.idFor);
  for (const { name } of ec2.zones) ec2.addSubnet({ zone: name, tags: DISCOVERY_TAGS });
  ec2.addSecurityGroup({ name: 'nodes', tags: DISCOVERY_TAGS });
  const billing = createBilling(place, ec2);
  const services = {
    ...billing.services,
    'arc-zonal-shift': arc.service,
    ec2: ec2.service,
    eks: eks.service,
    events: events.service,
    iam: iam.service,
    pricing: pricingService(setup.catalog.onDemandPrices),
    secretsmanager: secrets.service,
    ssm: ssm.service,
  };
  return {
    accountId: place.accountId,
    region: place.region,
    ec2,
    eks,
    events,
    iam,
    secrets,
    ssm,
    arc,
    billing,
    services,
  };
}
