/** @type {import("sealbench").Description} */
export const describe = { name: "conformance", version: "0.1.0", models: ["judge"], settings: { type: "object" } };

/** @type {import("sealbench").Judge} */
export function judge({ chat, item, target, output, transcript, lastReply, stoppedBy, usage, state, ending }) {
  const metrics = { records: transcript.length, tokens: usage.outputTokens ?? 0 };
  const records = transcript.map((it) =>
    [it.number, it.turn, it.speaker, it.model, it.toolCalls.length, it.toolCallId, it.perceivedBy].join("/"),
  );
  const reason = `${records.join(" ")}; ${stoppedBy ?? ""}; ${item.note ?? ""}`;
  if (target === "abstain") return { abstain: output };
  if (target === "measure") return { metrics, reason };
  let passed = output.includes(target);
  if (target === "state") passed = state.left === 1 && ending === "done" && lastReply?.fields.mood === "glad";
  if (target === "ask the judge") passed = chat("judge", output).text === "yes";
  return {
    passed,
    reason,
    checks: { "one call": { passed: usage.calls === 1, reason: "counted" } },
    metrics,
    cites: lastReply ? [lastReply.number] : [],
  };
}

/** @type {import("sealbench").Aggregate} */
export function aggregate(rows) {
  const [records, tokens] = ["records", "tokens"].map((name) => rows.reduce((sum, row) => sum + row[name], 0));
  return { records, density: { value: tokens / records, better: "lower" } };
}
