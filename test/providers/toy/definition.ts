import { z } from 'zod';
import { conditions, objectMeta } from '../../../shared/model/api/metadata.ts';
import { defineKind } from '../../../shared/model/kinds.ts';

const kind = defineKind('toy.example.com/v1', 'ToyNodeClass', 'toynodeclasses', 'Cluster');
const schema = z.object({ metadata: objectMeta, status: z.object({ conditions }).prefault({}) });

export const toy = { folder: 'toy', title: 'Toy', classKinds: [{ kind, schema, columns: [] }], isSetUpFor: () => true };
