const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const dateAndTime = new Intl.DateTimeFormat('en',
  { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value */
export const compact = (value) => short.format(value);

/** @param {number} value */
export const perSecond = (value) => `${(value < 100 ? tenths : whole).format(value)}/s`;

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** @param {number} value */
export function bytes(value) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${tenths.format(value / 1024 ** power)} ${units[power]}`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return '–';
  const total = Math.max(Math.floor(seconds), 0);
  const minutes = Math.floor(total / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${total} s`;
  if (hours === 0) return `${minutes} min ${total % 60} s`;
  if (hours < 24) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/**
 * In the browser's time zone.
 * @param {number} unixMs
 */
export function moment(unixMs) {
  const date = new Date(unixMs);
  return Number.isNaN(date.getTime()) ? '–' : dateAndTime.format(date);
}

/**
 * The rate that the API gives beside the counter `key`.
 * @param {object | undefined} stats
 * @param {string} key
 * @returns {number}
 */
export function rateOf(stats, key) {
  return Reflect.get(stats ?? {}, `${key}_details`)?.rate ?? 0;
}
