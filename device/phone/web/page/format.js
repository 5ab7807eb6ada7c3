// Words for times and counts.

import { now } from "./phone.js";

const minute = 60_000;
const hour = 60 * minute;
const day = 24 * hour;

// Making a formatter costs far more than using one.
const clockFormat = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const shortFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} at */
export const clock = (at) => clockFormat.format(new Date(at));

/** @param {string} at */
export function date(at) {
  const midnight = (/** @type {Date} */ time) => time.setHours(0, 0, 0, 0);
  return ["Today", "Yesterday"][Math.round((midnight(new Date()) - midnight(new Date(at))) / day)] ?? dateFormat.format(new Date(at));
}

/** @param {string} at */
export const brief = (at) => (date(at) === "Today" ? clock(at) : shortFormat.format(new Date(at)));

/** @param {number} span */
function roughly(span) {
  if (span < hour) return `${Math.floor(span / minute)} min`;
  return span < 2 * day ? count(Math.floor(span / hour), "hour") : count(Math.round(span / day), "day");
}

/** @param {string} at */
export function ago(at) {
  const span = now() - Date.parse(at);
  return span < minute ? "just now" : `${roughly(span)} ago`;
}

/** @param {string} until */
export function left(until) {
  const span = Date.parse(until) - now();
  const seconds = Math.ceil(span / 1000);
  if (span <= 0) return "expired";
  return span < hour ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left` : `${roughly(span)} left`;
}

/** Makes a sentence of one of the phone's, which start in lower case and have no full stop. */
export const sentence = (/** @type {string} */ text) => text && `${text[0].toUpperCase()}${text.slice(1)}.`;
