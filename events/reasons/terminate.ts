export const TERMINATE_REASONS = {};
