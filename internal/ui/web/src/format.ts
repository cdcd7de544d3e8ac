const exact = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });

export const count = (n: number) => exact.format(n);
export const roughly = (n: number) => compact.format(n);
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share: number) => `${Math.floor(share * 100)}%`;
export const moment = (time: string) => clock.format(new Date(time));
export const timeOfDay = (time: string) => moment(time).slice(-8);
export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function size(bytes: number) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.max(Math.floor(Math.log2(bytes) / 10), 0), units.length - 1);
  const amount = bytes / 1024 ** power;
  return `${Number(amount.toFixed(power > 0 && amount < 10 ? 1 : 0))} ${units[power]}`;
}

export function span(seconds: number) {
  const whole = Math.round(seconds);
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

/** What a flowfile is a part of, if a built-in processor has said so. */
export function subjectOf(attributes: Record<string, string> = {}) {
  const table = attributes["migration.table"] ?? attributes["generatetablefetch.tableName"];
  return [table, attributes["putdatabaserecord.key"] ?? attributes["generatetablefetch.range"]].filter(Boolean).join(": ");
}
