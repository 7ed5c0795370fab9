// What `import … from "sealbench"` gives.

import { ask, decode, read } from "./host.js";

export { LimitReached } from "./host.js";
export { ToolError } from "./tools.js";

export const files = {
  paths: () => ask("paths"),
  readBytes(path) {
    const name = String(path).replace(/^file:\/\//, "");
    const bytes = read(name);
    if (!bytes) throw new Error(ask({ unlisted: name }));
    return bytes;
  },
  readText: (path) => decode(files.readBytes(path)).replace(/^\uFEFF/, ""),
};
