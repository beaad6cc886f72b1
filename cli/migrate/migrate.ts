import { z } from 'zod';
import { CUSTOM_KINDS } from '../../shared/config/manifests/crds.ts';
import { InputError, nearest } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { outlineOf } from '../../shared/model/kubernetes/outline.ts';
import { describeObject, InvalidObject, parseObject, withoutNulls } from '../../shared/model/kubernetes/parse.ts';
import type { FileObject } from '../input/objects.ts';
import { unknownFields } from '../input/unknown-fields.ts';
import { fromBetaClass, fromNodeTemplate } from './classes.ts';
import { authoredMetadata, type Context, type NewClass, type NewPool } from './conversion.ts';
import { awsNodeTemplateSpec, betaClassSpec, betaPoolSpec, provisionerSpec } from './old-schemas.ts';
import { pair, poolObject } from './pairing.ts';
import { fromBetaPool, fromProvisioner } from './pools.ts';
import { pruningSteps } from './pruning.ts';
import { withRenames } from './renames.ts';

type Convert = (object: KubeObject, context: Context) => NewPool | NewClass;

function converter<Spec>(
  spec: z.ZodType<Spec>,
  convert: (metadata: KubeObject['metadata'], spec: Spec, context: Context) => NewPool | NewClass,
): Convert {
  const any = z.unknown().optional();
  const schema = z.object({ apiVersion: any, kind: any, metadata: z.looseObject({ name: z.string() }), spec });
  return (object, context) => {
    for (const { where, fix } of unknownFields(object, outlineOf(schema)))
      context.changed(where, `There is no such field, so it is dropped. ${fix}`);
    return convert(authoredMetadata(object), parseObject(schema, object).spec, context);
  };
}

const CONVERTERS = new Map([
  ['karpenter.sh/v1alpha5 Provisioner', converter(provisionerSpec, fromProvisioner)],
  ['karpenter.k8s.aws/v1alpha1 AWSNodeTemplate', converter(awsNodeTemplateSpec, fromNodeTemplate)],
  ['karpenter.sh/v1beta1 NodePool', converter(betaPoolSpec, fromBetaPool)],
  ['karpenter.k8s.aws/v1beta1 EC2NodeClass', converter(betaClassSpec, fromBetaClass)],
]);

const RECORDS = ['karpenter.sh/v1alpha5 Machine', 'karpenter.sh/v1beta1 NodeClaim'];

/** Unchanged, a misspelt kind would pass for an object that needs no converting. */
function refuseSlip({ apiVersion, kind = '' }: KubeObject, context: Context): void {
  const kinds = [...CONVERTERS.keys()].flatMap(
    (type) => (type.startsWith(`${apiVersion} `) && type.split(' ')[1]) || [],
  );
  const meant = kinds.includes(kind) ? undefined : nearest(kind, kinds);
  if (meant) context.refuse('kind', `${apiVersion} has no kind "${kind}".`, `Did you mean "${meant}"?`);
}

const typeOf = ({ apiVersion, kind }: KubeObject): string => `${apiVersion} ${kind}`;
const isPool = (made: NewPool | NewClass): made is NewPool => 'className' in made;

/** Throws unless v1 accepts the object. */
function checked(object: KubeObject, context: Context): KubeObject {
  const schema = CUSTOM_KINDS.find(({ kind }) => kind.kind === object.kind)?.schema;
  if (schema) parseObject(schema, object);
  for (const { where, fix } of unknownFields(object)) context.changed(where, `v1 has no such field. ${fix}`);
  return object;
}

export interface Migration {
  /** In the order of the input. Objects that need no change are among them. */
  readonly objects: readonly KubeObject[];
  readonly changes: readonly string[];
  readonly pruning: readonly string[];
}

/** All or nothing: it throws an AggregateError that names each object that cannot be converted. */
export function migrate(input: readonly FileObject[], role?: string): Migration {
  const changes: string[] = [];
  const errors: InputError[] = [];
  const items = input.map(({ file, object }) => {
    const at = (field: string): string => `${file}: ${describeObject(object)}: ${field}`;
    const context: Context = {
      role,
      changed: (field, sentence) => changes.push(`${at(field)}: ${sentence}`),
      refuse(field, problem, fix) {
        throw new InputError({ where: at(field), problem, fix });
      },
    };
    function attempt<Result>(work: () => Result): Result | undefined {
      try {
        return work();
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        const invalid = error instanceof InvalidObject ? error.problems : undefined;
        errors.push(
          ...(invalid?.map((each) => new InputError({ ...each, where: `${file}: ${each.where}` })) ?? [error]),
        );
        return undefined;
      }
    }
    attempt(() => refuseSlip(object, context));
    const renamed: KubeObject = Object(withRenames(object, context));
    return { renamed, context, attempt, made: attempt(() => CONVERTERS.get(typeOf(object))?.(renamed, context)) };
  });
  if (errors.length > 0) throw new AggregateError(errors);

  const contexts = new Map(
    items.flatMap(({ made, context }) => (made && isPool(made) ? [[made, context] as const] : [])),
  );
  const classes = items.flatMap(({ made }) => (made && !isPool(made) ? made : []));
  const { classOfPool, variants } = pair(contexts, classes);

  function outputOf({ renamed, made, context }: (typeof items)[number]): KubeObject[] {
    if (RECORDS.includes(typeOf(renamed))) {
      context.changed('kind', "It is left out: it is the old controller's record of a running node.");
      return [];
    }
    if (!made) return [renamed];
    const base = isPool(made) ? made.ownClass : made;
    const pool = isPool(made) ? [poolObject(made, classOfPool.get(made), context)] : [];
    return [...pool, ...((base && variants.get(base)) ?? [])].map((object) =>
      checked(Object(withoutNulls(object)), context),
    );
  }

  const objects = items.flatMap((item) => item.attempt(() => outputOf(item)) ?? []);
  if (errors.length > 0) throw new AggregateError(errors);
  return { objects, changes, pruning: pruningSteps(items.flatMap(({ made, renamed }) => (made ? renamed : []))) };
}
