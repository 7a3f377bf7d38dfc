// The dropdowns that give one session a strategy of its own, for its thinking or for its tool results.

import { get, getAll, request } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { errorText } from "./messages.js";
import { findStrategy, resultStrategies, strategyFault, strategyOptions } from "./strategies.js";
import { select } from "./widgets.js";

/** Reads what the dropdowns offer. Without the settings, "Automatic" names only what the session's agent chose. */
export async function readChoices() {
  const [strategy, settings] = await Promise.all([getAll("strategies"), get("settings").catch(() => ({}))]);
  return { strategy, results: resultStrategies(strategy), settings };
}

/**
 * `field` is "strategy" or "results". A choice is saved at once. Each arrow key is a choice, so saves are made one
 * after another, and the last one stands.
 */
export function overrideDropdown(session, field, { [field]: strategies, settings }) {
  const { sessionId } = session;
  const [override, auto] =
    field === "results" ? [session.resultsOverride, session.autoResults] : [session.override, session.autoStrategy];
  const id = auto && auto !== "default" ? auto : settings[field];
  const path = `sessions/${encodeURIComponent(sessionId)}/${field}`;
  const options = [
    ["", t(id ? "sessions.auto.named" : "sessions.auto", { id })],
    ...strategyOptions(strategies, override),
  ];
  const fault = (text) => text && h("span.fault", null, text);
  const status = h("span.hint", { role: "status" }, override && fault(strategyFault(strategies, override)));
  let stored = override ?? "";
  let queue = Promise.resolve();

  async function save() {
    const chosen = dropdown.value;
    if (chosen === stored) return;
    fill(status);
    if (await wasForgotten(session)) {
      dropdown.value = stored ?? "";
      return fill(status, fault([t("save.refused"), " ", t("sessions.forgotten")]));
    }
    try {
      await request(chosen ? "PUT" : "DELETE", path, { body: chosen ? { [field]: chosen } : undefined });
      stored = chosen;
    } catch (error) {
      // If the reply was lost, what the service holds decides. `stored` is null while that is unknown.
      if (error.uncertain)
        stored = await get(path).then(
          (now) => now[field] ?? "",
          () => null,
        );
      if (stored !== chosen) {
        if (dropdown.value === chosen && stored !== null) dropdown.value = stored;
        return fill(status, fault([t(stored === null ? "save.unknown" : "save.refused"), " ", errorText(error)]));
      }
    }
    if (dropdown.value === chosen) fill(status, t("save.done"));
  }

  function onchange() {
    queue = queue.then(save);
  }

  const dropdown = select(options, stored, { "aria-label": t(`sessions.${field}`, { sessionId }), onchange });
  // The service would refuse these, and the arrow keys could then never get past one.
  for (const option of dropdown.options) option.disabled = Boolean(findStrategy(strategies, option.value)?.unusable);
  return h("div.row.override", null, dropdown, status);
}

/** Tells whether a session that had run when the page was drawn is gone since. */
async function wasForgotten({ sessionId, hasOriginals, blocks, requests }) {
  if (!hasOriginals && !blocks && !requests) return false;
  return get(`sessions/${encodeURIComponent(sessionId)}`).then(
    () => false,
    (error) => error.status === 404,
  );
}
