export const COLLECT_REASONS = {};
