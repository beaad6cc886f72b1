export const INTERRUPT_REASONS = {};
