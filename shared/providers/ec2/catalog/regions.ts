import type { ClusterView } from '../../../model/cluster-view.ts';
import { LABEL } from '../../../model/labels.ts';
import { once } from '../../../model/memo.ts';
import { selectorOf } from '../../../model/requirements.ts';
import { REGION_ZONES } from './data/zones.ts';
import type { Zone } from './instance-spec.ts';
import { AWS_LABEL } from './type-labels.ts';

const USUAL_ZONES = 3;

export const isRegionName = (text: string): boolean => /^[a-z]{2,4}(-[a-z]+)+-\d+$/.test(text);

export const regionOf = (zone = ''): string | undefined => /^[a-z]{2,4}(-[a-z]+)+-\d+(?=[a-z-])/.exec(zone)?.[0];

export const knownRegions = once(
  (): ReadonlyMap<string, readonly Zone[]> =>
    new Map(
      REGION_ZONES.split('\n').map((line) => {
        const [region = '', ...pairs] = line.split(' ');
        return [region, pairs.map((pair) => ({ name: region + pair[0], id: pair.slice(2) }))];
      }),
    ),
);

/** Every value that the input asks a zone, a zone id or a region to have, the surest sources first. */
function placesNamedIn({ pools, volumes, storageClasses, pods }: ClusterView): string[] {
  const shapes = [...new Set(pods.map(({ shape }) => shape))];
  const rules = [
    ...pools.flatMap(({ spec }) => [
      ...spec.template.spec.requirements,
      ...selectorOf(spec.template.metadata?.labels ?? {}),
    ]),
    ...[...volumes, ...storageClasses, ...shapes].flatMap(({ nodeTerms = [] }) => nodeTerms.flat()),
    ...shapes.flatMap(({ nodeSelector }) => nodeSelector),
  ];
  return [
    ...new Set(
      rules.flatMap(({ key, operator, values = [] }) =>
        operator === 'In' && /\/(zone|zone-id|region)$/.test(key) ? values : [],
      ),
    ),
  ];
}

function regionNamed(place: string): string | undefined {
  const [byId] = [...knownRegions()].find(([, zones]) => zones.some(({ id }) => id === place)) ?? [];
  return byId ?? (isRegionName(place) ? place : regionOf(place));
}

/** The region that the nodes are in, or else that the pools, volumes or pods ask for. */
export const regionIn = (view: ClusterView): string | undefined =>
  view.nodes.map(({ labels }) => regionOf(labels[LABEL.zone])).find(Boolean) ??
  placesNamedIn(view).map(regionNamed).find(Boolean);

/**
 * Where a class's subnets are taken to be: the region's first three zones, those that nodes are in, and any other
 * of the region's that the input asks for.
 */
export function assumedZones(region: string, view: ClusterView | undefined): Zone[] {
  const listed = knownRegions().get(region);
  const all = listed ?? [...'abcdef'].map((letter) => ({ name: region + letter, id: region + letter }));
  const named = view ? placesNamedIn(view) : [];
  const zones = new Map(
    all
      .filter(({ name, id }, index) => index < USUAL_ZONES || named.includes(name) || named.includes(id))
      .map((zone) => [zone.name, zone]),
  );
  // Some accounts have a letter that others lack, as in us-west-1.
  const lettered = named.filter(
    (name) => name.slice(0, -1) === region && /[a-d]$/.test(name) && all.some((zone) => zone.name > name),
  );
  for (const name of lettered) if (!zones.has(name)) zones.set(name, { name, id: name });
  for (const { labels } of view?.nodes ?? []) {
    const name = labels[LABEL.zone] ?? '';
    if (regionOf(name) === region)
      zones.set(name, { name, id: labels[AWS_LABEL.zoneId] ?? zones.get(name)?.id ?? name });
  }
  return [...zones.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
