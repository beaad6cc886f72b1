import { didYouMean } from '../input-error.ts';
import type { KubeObject } from '../kinds.ts';
import { InvalidObject, parseObject } from '../kubernetes/parse.ts';
import { fromNodeTerm } from '../kubernetes/selectors.ts';
import { memo } from '../memo.ts';
import type { Selector } from '../requirements.ts';
import type { DeviceAlternative, DeviceClaim } from './device.ts';
import {
  DEVICE_KIND,
  deviceClass,
  isDeviceObject,
  objectsOfKind,
  type ResourceClaimSpec,
  resourceClaim,
  resourceClaimTemplate,
} from './objects.ts';
import { faultInSelector } from './selectors.ts';

const CLASS_RESOURCE = 'deviceclass.resource.kubernetes.io/';

/** A claim, and where it is allocated already. Or a clause that says what in it Joiner cannot plan for. */
export type FoundClaim =
  { readonly claim: DeviceClaim; readonly allocatedOn?: Selector } | { readonly unsupported: string };

const classesIn = (objects: readonly KubeObject[]) =>
  objectsOfKind(objects, DEVICE_KIND.deviceClass).flatMap((object) => deviceClass.safeParse(object).data ?? []);

/** By the name of an extended resource that a DeviceClass serves: a request for one of its devices. */
export const servedResources = (objects: readonly KubeObject[]): Map<string, DeviceAlternative> =>
  new Map(
    classesIn(objects)
      .filter(({ spec }) => !spec.selectors.some(faultInSelector))
      .flatMap(({ metadata: { name: className }, spec: { selectors, extendedResourceName = [] } }) =>
        [CLASS_RESOURCE + className, extendedResourceName]
          .flat()
          .map((name) => [name, { name, className, selectors, count: 1 }] as const),
      ),
  );

function claimOf(
  title: string,
  { devices }: ResourceClaimSpec,
  classes: ReadonlyMap<string, readonly string[]>,
): FoundClaim {
  const written = devices.requests.map(({ name, exactly, firstAvailable }) =>
    exactly ? [{ ...exactly, name }] : firstAvailable.map((each) => ({ ...each, name: `${name}/${each.name}` })),
  );
  if (written.flat().some(({ capacity }) => capacity)) return { unsupported: `a request for capacity in ${title}` };
  const constraints = devices.constraints.flatMap(({ requests, matchAttribute }) =>
    matchAttribute ? { requests, attribute: matchAttribute } : [],
  );
  if (constraints.length < devices.constraints.length) return { unsupported: `a distinctAttribute in ${title}` };

  const requests = written.map((alternatives) =>
    alternatives.map(
      ({ name, deviceClassName: className, selectors, count, allocationMode, adminAccess }): DeviceAlternative => ({
        name,
        className,
        selectors: [...(classes.get(className) ?? []), ...selectors],
        count: allocationMode === 'All' ? allocationMode : count,
        ...(adminAccess && { isAdmin: true }),
      }),
    ),
  );
  const fault = requests.flat().flatMap(({ selectors }) => selectors.flatMap((each) => faultInSelector(each) ?? []))[0];
  if (fault) return { unsupported: `a selector in ${title} (${fault})` };
  const classless = requests.flat().find(({ className }) => !classes.has(className));
  const problem =
    classless &&
    `names DeviceClass ${classless.className}, which does not exist.${didYouMean(classless.className, classes.keys())}`;
  return { claim: { title, requests, constraints, ...(problem && { problem }) } };
}

/** Takes a claim as `Pod.deviceClaims` names it. Each is read once. */
export function claimFinder(objects: readonly KubeObject[]): (namespace: string, named: string) => FoundClaim {
  const classes = new Map(classesIn(objects).map(({ metadata, spec }) => [metadata.name, spec.selectors]));
  const byKey = new Map(
    objects
      .filter(isDeviceObject)
      .map((object) => [`${object.metadata.namespace ?? 'default'}/${object.kind}/${object.metadata.name}`, object]),
  );
  const found = new Map<string, FoundClaim>();

  function read(object: KubeObject | undefined, title: string): FoundClaim {
    const unmet = (problem: string) => ({ claim: { title, requests: [], constraints: [], problem } });
    if (!object) return unmet('does not exist.');
    try {
      if (object.kind === DEVICE_KIND.template.kind)
        return claimOf(title, parseObject(resourceClaimTemplate, object).spec.spec, classes);
      const {
        spec,
        status: { allocation },
      } = parseObject(resourceClaim, object);
      const [term] = allocation?.nodeSelector?.nodeSelectorTerms ?? [];
      return {
        ...claimOf(title, spec, classes),
        ...(allocation && { allocatedOn: fromNodeTerm(term ?? {}) }),
      };
    } catch (error) {
      if (!(error instanceof InvalidObject)) throw error;
      return unmet(`cannot be read. ${error.message}`);
    }
  }
  return (namespace, named) =>
    memo(found, `${namespace}/${named}`, () => read(byKey.get(`${namespace}/${named}`), named.replace('/', ' ')));
}
