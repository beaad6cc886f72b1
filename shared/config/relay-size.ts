import { FUNCTIONS } from '../deployment/functions.ts';
import { VIEWED_KINDS } from '../view/reader.ts';

const FILE_DESCRIPTORS = 1024;
/** For Node itself, and the connections to AWS. */
const RESERVED_DESCRIPTORS = 128;

/** A cluster takes a connection for each kind, one for its switches, and one to check its identity. */
export const MAX_CLUSTERS_A_RELAY: number = Math.floor(
  (FILE_DESCRIPTORS - RESERVED_DESCRIPTORS) / (VIEWED_KINDS.length + 2),
);

export const RELAY_BASE_MB = 140;
const MB_PER_CLUSTER = 2;
const USUAL_OBJECTS = 5250;
/** Beyond the usual size, a cluster's snapshot takes as much again while it is written. */
const OBJECTS_PER_MB = { usual: 800, beyond: 400 };

export const mirrorMb = (objects: number): number =>
  MB_PER_CLUSTER +
  Math.min(objects, USUAL_OBJECTS) / OBJECTS_PER_MB.usual +
  Math.max(0, objects - USUAL_OBJECTS) / OBJECTS_PER_MB.beyond;

/** Room for a relay's share of that many usual clusters. A second relay would pay for the base again. */
export const relayMemoryFor = (clusters: number): number =>
  Math.max(
    FUNCTIONS.relay.memoryMb,
    Math.ceil(RELAY_BASE_MB + Math.min(clusters, MAX_CLUSTERS_A_RELAY) * mirrorMb(USUAL_OBJECTS)),
  );
