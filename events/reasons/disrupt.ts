export const DISRUPT_REASONS = {};
