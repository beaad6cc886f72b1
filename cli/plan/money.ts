import { HOURS_A_MONTH } from '../../shared/model/time.ts';

export const dollars = (amount: number, digits: number): string =>
  `$${amount.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;

export const hourly = (pricePerHour: number): string => dollars(pricePerHour, pricePerHour < 100 ? 4 : 2);
export const monthly = (pricePerHour: number): string => dollars(pricePerHour * HOURS_A_MONTH, 0);
