// Names strategies, offers them in dropdowns, and finds what uses one.

import { get } from "./api.js";
import { t } from "./language.js";

const PRESET_EXTENSIONS = [".md", ".txt", ".markdown"];

/** Returns the listed strategy that `id` means, if any. A preset may be named without its extension. */
export function findStrategy(strategies, id) {
  const spellings = id.startsWith("custom:") ? ["", ...PRESET_EXTENSIONS].map((extension) => id + extension) : [id];
  return spellings.map((spelling) => strategies.find((one) => one.id === spelling)).find(Boolean);
}

/** Returns the strategies for tool results, in the form of those that /v1/strategies lists for thinking. */
export function resultStrategies(strategies) {
  const builtIn = ["off", "tidy", "fold"].map((id) => ({ id, purpose: t(`results.${id}`), isTranslated: true }));
  return [...builtIn, ...strategies.filter(({ id }) => id.startsWith("chain:"))];
}

/** Returns `[value, label]` for each strategy, and for the `chosen` one if its preset or chain is gone. */
export function strategyOptions(strategies, chosen) {
  const found = chosen && findStrategy(strategies, chosen);
  const options = strategies.map((one) => [
    one === found ? chosen : one.id,
    one.unusable ? t("strategy.unusable", one) : (one.label ?? one.id),
  ]);
  return chosen && !found ? [...options, [chosen, t("strategy.gone", { id: chosen })]] : options;
}

/** Says why blocks under this strategy are skipped. It is empty if they are not. */
export function strategyFault(strategies, id) {
  const found = findStrategy(strategies, id);
  if (!found) return t("strategy.missing");
  return found.unusable ? t("strategy.notSetUp") : "";
}

/** Returns a warning that names everything that uses the strategy. It is empty if nothing does. */
export async function usersWarning(id) {
  const users = await get("strategies/users", { strategy: id });
  const lines = [
    users.default && t("users.default"),
    users.agentPresets.length > 0 && t("users.agentPresets", { names: some(users.agentPresets) }),
    users.sessions.length > 0 && t("users.sessions", { names: some(users.sessions) }),
  ].filter(Boolean);
  return lines.length ? [t("users.title", { id }), ...lines.map((line) => `• ${line}`)].join("\n") : "";
}

function some(names, most = 10) {
  const listed = names.slice(0, most).join(", ");
  return names.length > most ? t("users.more", { names: listed, count: names.length - most }) : listed;
}
