import { drawing } from "./dom.js";

const outlines = {
  alert: "M12 4 3 20h18zM12 10v4M12 17v.01",
  at: "M12 8.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM15.5 8.5V13a2.7 2.7 0 0 0 5.5 0v-1a9 9 0 1 0-3.6 7.2",
  back: "m15 5-7 7 7 7",
  bell: "M6 17v-6a6 6 0 0 1 12 0v6l1.5 1.5h-15zM10.5 21h3",
  bus: "M3 12h4l3-7 4 14 3-7h4",
  chat: "M6 4.5h12a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3v-6a3 3 0 0 1 3-3z",
  check: "m5 13 4.5 4.5L19 7",
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  direct: "M3 6h18v12H3zm0 1 9 6 9-6",
  down: "m6 9 6 6 6-6",
  hash: "M10 4 8 20M16 4l-2 16M5 9h15M4 15h15",
  info: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5M12 8v.01",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  machine: "M5 5h14v11H5zM2.5 19.5h19",
  people: "M9 5a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 9 5zM3 19c.5-6 11.5-6 12 0M16 5.3a3.2 3.2 0 0 1 0 5.8M17.5 14.7c2 .6 3.3 2 3.5 4.3",
  phone: "M9 3h6a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM11 18h2",
  plus: "M12 5v14M5 12h14",
  reply: "m9 6-5 5 5 5M4 11h10a6 6 0 0 1 6 6v1",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "m12 3 8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6zm-3.2 9 2.4 2.4 4.2-4.6",
};

/** @typedef {keyof typeof outlines} Icon */

/** @param {Icon} name */
export const icon = (name) => drawing("icon", "0 0 24 24", outlines[name]);
