const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const precise = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export const number = (n) => decimal.format(n);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function ram(mib) {
  const units = ["MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; Math.abs(mib) >= 1024 && unit < units.length - 1; unit++) mib /= 1024;
  return mib === 0 ? "0" : `${precise.format(mib)} ${units[unit]}`;
}

// The classes of Placement that a bar can show.
export const classes = {
  memory_mb: { label: "RAM", format: ram },
  vcpu: { label: "vCPUs", format: number },
  pcpu: { label: "Pinned CPUs", format: number },
  disk_gb: { label: "Disk", format: (gb) => ram(gb * 1024) },
};

export function size(r) {
  return [
    r.memory_mb && ram(r.memory_mb), r.vcpu && count(r.vcpu, "vCPU"), r.pcpu && count(r.pcpu, "pinned CPU"),
    r.disk_gb && `${ram(r.disk_gb * 1024)} disk`,
  ].filter(Boolean).join(", ") || "0";
}

// amount leaves out a resource that is not part of the commitment, if one is given.
export function amount(a, committed = a) {
  return [
    committed.ram_mib && a.ram_mib && ram(a.ram_mib), committed.cores && a.cores && count(a.cores, "core"),
  ].filter(Boolean).join(", ") || "0";
}

export function duration(seconds) {
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${number(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

// Ages go by the service's clock, since the browser's may be wrong.
let skew = 0;
export const setClock = (time) => { skew = Date.parse(time) - Date.now(); };
export const secondsSince = (time) => (Date.now() + skew - Date.parse(time)) / 1000;

export function relative(time) {
  const seconds = secondsSince(time);
  if (Math.abs(seconds) < 1) return "now";
  return seconds > 0 ? `${duration(seconds)} ago` : `in ${duration(-seconds)}`;
}

export const utc = (time) => new Date(time).toISOString().replace(/T(.*)\..*/, " $1");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
