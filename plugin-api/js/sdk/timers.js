// Timers on the virtual clock: they fire in order, and waiting takes no time.

import { sleep } from "./host.js";

const timers = new Map();
let now = 0;
let lastId = 0;

function schedule(callback, ms, args, repeats) {
  const wait = Math.max(Number(ms) || 0, repeats ? 1 : 0);
  timers.set(++lastId, { due: now + wait, wait, repeats, run: () => callback(...args) });
  return lastId;
}

export const setTimeout = (callback, ms, ...args) => schedule(callback, ms, args, false);
export const setInterval = (callback, ms, ...args) => schedule(callback, ms, args, true);
export const clearTimeout = (id) => void timers.delete(id);

// Returns whether there was one.
export function fireNextTimer() {
  if (timers.size === 0) return false;
  const [id, timer] = timers.entries().reduce((a, b) => (b[1].due < a[1].due ? b : a));
  sleep(timer.due - now);
  now = timer.due;
  timer.due += timer.wait;
  if (!timer.repeats) timers.delete(id);
  timer.run();
  return true;
}
