import type { z } from 'zod';
import type { Kind } from '../kinds.ts';

export interface PrinterColumn {
  readonly name: string;
  readonly jsonPath: string;
  readonly type: string;
  readonly priority?: number;
}

export const column = (name: string, jsonPath: string, type = 'string'): PrinterColumn => ({ name, jsonPath, type });

export const labelColumn = (name: string, key: string): PrinterColumn =>
  column(name, `.metadata.labels.${key.replaceAll('.', '\\.')}`);

export const annotationColumn = (name: string, key: string): PrinterColumn =>
  column(name, `.metadata.annotations.${key.replaceAll('.', '\\.')}`);

export const conditionColumn = (type: string, name = type, field = 'status'): PrinterColumn =>
  column(name, `.status.conditions[?(@.type=="${type}")].${field}`);

export const wide = (...columns: PrinterColumn[]): PrinterColumn[] => columns.map((each) => ({ ...each, priority: 1 }));

export const READY_AND_AGE = [conditionColumn('Ready'), column('Age', '.metadata.creationTimestamp', 'date')];

export const MESSAGE_COLUMN = conditionColumn('Ready', 'Message', 'message');

export interface CustomKind {
  readonly kind: Kind;
  readonly schema: z.ZodObject;
  readonly columns: readonly PrinterColumn[];
  readonly shortNames?: readonly string[];
  readonly category?: string;
  readonly scale?: object;
}
