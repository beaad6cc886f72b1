import { describe, expect, it } from 'vitest';
import { readPod } from '../../shared/model/kubernetes/pod.ts';
import { formatPlannedPods, PLANNED_PODS } from '../../shared/model/records/planned-pods.ts';
import { reviewBrakes, withStrike } from '../../shared/nodeclaims/decide/brake.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { managedNode, nodePool, pod } from '../builders/index.ts';

const MINUTE = 60_000;
const NOW = 60 * MINUTE;
const waiting = pod('web-0', { createdAt: MINUTE });
const annotations = { [PLANNED_PODS]: formatPlannedPods([readPod(waiting)]) };
const bought = (name: string, minute: number, options = {}) =>
  managedNode(name, { annotations, createdAt: minute * MINUTE, ...options });
const threeIdle = [10, 20, 30].flatMap((minute) => bought(`idle-${minute}`, minute));

const review = (objects, stored = new Map(), now = NOW) =>
  reviewBrakes(viewOf([nodePool(), ...objects], now), new Map(), stored, now);

function storedAfter(objects) {
  const stored = new Map();
  for (const strike of review(objects).strikes) stored.set(strike.key, withStrike(stored.get(strike.key), strike, NOW));
  return stored;
}

describe('Ready nodes that the pods they were bought for never land on', () => {
  it('brake their pool at the third, and count only once', () => {
    expect(review([waiting, ...threeIdle.slice(0, 4)]).brakes.size).toBe(0);
    const again = review([waiting, ...threeIdle], storedAfter([waiting, ...threeIdle]));
    expect([again.strikes, ...again.brakes.values()]).toEqual([[], { nodePool: 'default', probeAt: NOW + MINUTE }]);
  });

  it('do not count when those pods are no longer waiting', () => {
    expect(review([pod('web-1', { createdAt: 40 * MINUTE }), ...threeIdle]).strikes).toEqual([]);
  });

  it('count although other pods fill them, once the pod has waited beside one with room', () => {
    const large = pod('web-0', { createdAt: MINUTE, cpu: 1 });
    const planned = { annotations: { [PLANNED_PODS]: formatPlannedPods([readPod(large)]) } };
    const filled = [...bought('filled', 20, planned), pod('other', { nodeName: 'filled', cpu: 1000 })];

    expect(review([large, ...filled]).strikes).toEqual([]);
    const stored = storedAfter([large, ...bought('idle', 10, planned)]);
    expect(review([large, ...filled], stored).strikes).toMatchObject([{ claim: expect.stringContaining('filled') }]);
  });

  it('allow no second probe while the first is booting', () => {
    const probe = bought('probe', 62, { stage: 'Launched' }).slice(1);
    const { brakes } = review([waiting, ...probe], storedAfter([waiting, ...threeIdle]), NOW + 5 * MINUTE);
    expect([...brakes.values()]).toEqual([{ nodePool: 'default', probeAt: undefined }]);
  });

  it('are forgiven when a later node runs a pod, or the pool is edited', () => {
    const stored = storedAfter([waiting, ...threeIdle]);
    const used = [...bought('used', 40), pod('web-1', { nodeName: 'used' })];
    expect(review([waiting, ...threeIdle, ...used], stored).ended).toHaveLength(1);

    const edited = { ...nodePool(), metadata: { name: 'default', generation: 2 } };
    expect(reviewBrakes(viewOf([edited, waiting], NOW), new Map(), stored, NOW).ended).toHaveLength(1);
  });
});
