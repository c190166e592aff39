// The card with a point's details, which shows on hover and on tap.

const DETAILS_OFFSET = 14;
const LONGEST_REASON = 240;

/** Show a point's details beside a place in the chart's frame, on the side that has room. */
function showDetails(point, place) {
  const card = byId("details");
  const list = element("dl");
  for (const [term, text] of detailsOf(point)) {
    if (text != null) list.append(element("dt", {}, term), element("dd", {}, String(text)));
  }
  card.replaceChildren(element("strong", {}, point.arm), list);
  card.hidden = false;

  const frame = byId("chart-frame");
  let left = place.x + DETAILS_OFFSET;
  let top = Math.min(place.y - DETAILS_OFFSET, frame.clientHeight - card.offsetHeight);
  if (left + card.offsetWidth > frame.clientWidth) left = place.x - DETAILS_OFFSET - card.offsetWidth;
  if (left < 0) {
    // On a phone there is no room at either side.
    left = (frame.clientWidth - card.offsetWidth) / 2;
    top = place.y + DETAILS_OFFSET;
  }
  card.style.left = `${left}px`;
  card.style.top = `${Math.max(top, 0)}px`;
}

function hideDetails() {
  byId("details").hidden = true;
}

function detailsOf(point) {
  const ifKnown = (value, text) => (value == null ? null : text);

  let realised = ifKnown(point.realised_acceptance_length, formatted(point.realised_acceptance_length, ".3f"));
  if (realised && point.half_width) realised += ` ± ${formatted(point.half_width, ".3f")}`;

  let reason = point.verdict_reason;
  if (reason?.length > LONGEST_REASON) reason = `${reason.slice(0, LONGEST_REASON)}…`;

  return [
    ["Topology", point.topology],
    ["GPUs", point.gpus ?? "not known"],
    ["Concurrency", point.concurrency],
    ["Draft length k", point.draft_length ?? "not known"],
    ["Tokens/s per user", figure(point.interactivity)],
    ["P90 end to end", ifKnown(point.e2e_interactivity_p90, figure(point.e2e_interactivity_p90))],
    ["Tokens/s per GPU", figure(point.y)],
    ["TPOT", `${figure(point.tpot_ms)} ms`],
    ["TTFT", point.ttft_ms == null ? "not known" : `${figure(point.ttft_ms)} ms${point.too_slow ? ", over the limit" : ""}`],
    ["Repeats", point.spread],
    ["Requests lost", ifKnown(point.lost, formatted(point.lost, ".1%"))],
    ["Acceptance", point.acceptance],
    ["AL source", point.source],
    ["Realised AL", realised],
    ["Reference AL", point.reference_value],
    ["Verdict", point.verdict],
    ["Reason", reason],
  ];
}
