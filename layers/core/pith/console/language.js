// The words of the page, in English or Chinese.

import { shared } from "./storage.js";

let words = {};
let reasons;
/** Translations of the service's messages, by their English template. */
export let messages = {};
export let language = "en";

export function preferredLanguage() {
  const known = [shared.get("language"), ...navigator.languages].map((tag) => tag?.slice(0, 2));
  return known.find((code) => code === "en" || code === "zh") ?? "en";
}

export async function loadLanguage(code) {
  [words, reasons, messages] = await Promise.all([
    readJson(`${code}.json`),
    reasons ?? readJson("reasons.json"),
    code === "en" ? {} : readJson(`messages.${code}.json`),
  ]);
  language = code;
  document.documentElement.lang = code === "zh" ? "zh-CN" : "en";
}

export async function switchLanguage() {
  await loadLanguage(language === "en" ? "zh" : "en");
  shared.set("language", language);
}

/** Returns the text of a key, with each `{name}` filled in. A `count` of 1 takes `key.one`, if there is one. */
export function t(key, values = {}, otherwise = undefined) {
  const text = (values.count === 1 && words[`${key}.one`]) || words[key] || otherwise;
  if (text === undefined) console.error(`${language}.json has no ${key}`);
  return (text ?? key).replace(/\{(\w+)\}/g, (whole, name) => values[name]?.toLocaleString(language) ?? whole);
}

/**
 * Explains a reason: its first sentence says `what` happened, and the rest is the `fix`. `detail` is the service's own
 * text, for a reason that the page does not know. If distill stood in, the fix must not advise that fallback.
 */
export function explain(reason, { detail = "", fellBack = false } = {}) {
  const isKnown = Object.hasOwn(reasons, reason);
  const text = t(`reason.${reason}`, {}, isKnown ? reasons[reason] : detail);
  const [, what, fix] = text.match(/^(.*?(?:\.(?= )|。|$))\s*(.*)$/s);
  const advice = fellBack ? `${t("fallback.stoodIn")} ${fix.replace(t("fallback.advice"), "")}`.trim() : fix;
  const addsToIt = isKnown && detail && !detail.startsWith(reasons[reason].split(". ")[0]);
  return { what, fix: advice, addsToIt };
}

export function purposeOf(strategy) {
  if (strategy.isTranslated) return strategy.purpose;
  return words[`purpose.${strategy.id.split(":")[0]}`] ?? strategy.purpose;
}

export async function readFile(name) {
  const response = await fetch(new URL(name, import.meta.url));
  if (!response.ok) throw new Error(`${name}: HTTP ${response.status}`);
  return response.text();
}

async function readJson(name) {
  return JSON.parse(await readFile(name));
}
