// Reads and saves the settings and the agent-preset mapping. It never saves over a change that the user has not seen.

import { ApiError, getAll, request } from "./api.js";
import { differences, Edits, same, toPatch, valueAt, valueUnder } from "./edits.js";
import { t } from "./language.js";
import { setUnsaved } from "./unsaved.js";

// The mapping has routes of its own. The page edits it as one more key of the settings.
export const MAPPING = "agentPresets";
const MAPPING_ROUTE = "agent-presets/strategy";
export const DEVICE_FIELDS = "host user os kernel arch cpu memory uptime timezone locale shell term node".split(" ");
const CHOICES = ["strategy", "results"];

let etag;

export const edits = new Edits(() => setUnsaved("settings", edits.changes.length > 0));

/** Someone else saved first. `current` is what the service holds now, and `paths` are where they changed it. */
export class Conflict extends Error {
  constructor(current, paths) {
    super(t("conflict.title"));
    this.current = current;
    this.paths = paths;
  }
}

/** Returns what the service holds now. */
export async function read() {
  const [settings, mapped] = await Promise.all([request("GET", "settings"), getAll("agent-presets")]);
  return editable(settings, Object.fromEntries(mapped.map(({ name, strategy }) => [name, strategy])));
}

/** Makes a result of `read` the state that the next save is conditional on. It settles the `sent` changes. */
export function adopt(current, sent = edits.sent) {
  etag = current.etag;
  edits.settle(sent, current.saved);
}

/** The service deletes a preset's limits with it. They must not count as edits, or as someone else's change. */
export function dropLimits(ids) {
  const kept = Object.entries(edits.saved.strategies).filter(([id]) => !ids.includes(id));
  edits.drop(edits.changes.filter(({ path }) => path[0] === "strategies" && ids.includes(path[1])));
  edits.settle([], { ...edits.saved, strategies: Object.fromEntries(kept) });
}

/** Throws a Conflict or an ApiError. Whatever was not saved by then stays among the edits. */
export async function save({ mayRepeat = true } = {}) {
  const sent = edits.send();
  try {
    await write(sent);
  } catch (error) {
    if (!error.uncertain) edits.settle(sent);
    if (!error.uncertain && error.status !== 412) throw error;
    // The reply to this save, or to an earlier one, may have been lost. What the service holds now decides.
    const current = await read().catch(() => Promise.reject(error));
    const changed = differences(edits.saved, current.saved);
    const theirs = changed.filter((path) => !isMine(path, current.saved));
    const landed = sent.every(({ path, value }) => same(value, valueAt(current.saved, path)));
    const isEdited = (path) => edits.changes.some((change) => valueUnder(change, path) !== undefined);
    if (landed ? theirs.some(isEdited) : theirs.length) throw new Conflict(current, theirs);
    adopt(current);
    if (landed) return;
    // If the service holds none of it, the request never arrived. Otherwise the rest is still to be sent.
    if ((error.uncertain && !changed.length) || !mayRepeat) throw error;
    await save({ mayRepeat: false });
  }
}

function isMine(path, current) {
  return [...edits.sent, ...edits.changes].some((change) => same(valueUnder(change, path), valueAt(current, path)));
}

async function write(changes) {
  const settings = changes.filter(({ path }) => path[0] !== MAPPING);
  const body = settingsPatch(settings);
  // The mappings are checked first, so that a stale one stops the save before any of it is written.
  const mappings = await Promise.all(changes.filter(({ path }) => path[0] === MAPPING).map(withCondition));
  if (settings.length) {
    const reply = await request("PATCH", "settings", { body, headers: { "If-Match": etag } });
    edits.drop(settings);
    adopt(editable(reply, edits.saved[MAPPING]), settings);
  }
  for (const { change, ...options } of mappings) {
    const { path, value: strategy } = change;
    const method = strategy ? "PUT" : "DELETE";
    const reply = await request(method, MAPPING_ROUTE, { ...options, body: strategy ? { strategy } : undefined });
    const others = Object.entries(edits.saved[MAPPING]).filter(([name]) => name !== path[1]);
    const mapping = Object.fromEntries(strategy ? [...others, [path[1], reply.data.strategy]] : others);
    edits.drop([change]);
    edits.settle([change], { ...edits.saved, [MAPPING]: mapping });
  }
}

async function withCondition(change) {
  const query = { name: change.path[1] };
  const now = await request("GET", MAPPING_ROUTE, { query });
  if (now.data.strategy !== valueAt(edits.saved, change.path)) throw new ApiError(412, t("conflict.title"));
  return { change, query, headers: { "If-Match": now.etag } };
}

/**
 * The service keeps the device fields as one list, in which empty means all. The page edits each field as a setting
 * of its own, so that two people who clear different boxes both get their way. A strategy that was never saved is
 * null, because saving even the default changes what the proxy does.
 */
function editable({ data, etag, headers }, mapping) {
  const listed = DEVICE_FIELDS.filter((name) => data.device.fields.includes(name));
  const fields = Object.fromEntries(DEVICE_FIELDS.map((name) => [name, !listed.length || listed.includes(name)]));
  const unset = CHOICES.filter((key) => !headers.get("Pith-Saved")?.split(", ").includes(key));
  const chosen = { ...data, ...Object.fromEntries(unset.map((key) => [key, null])) };
  return { saved: { ...chosen, device: { ...data.device, fields }, [MAPPING]: mapping }, etag };
}

function settingsPatch(changes) {
  const patch = toPatch(changes);
  if (patch.device?.fields) {
    const chosen = DEVICE_FIELDS.filter((name) => edits.value(["device", "fields", name]));
    if (!chosen.length) throw new ApiError(400, `device.fields: ${t("save.noField")}`);
    patch.device.fields = chosen.length === DEVICE_FIELDS.length ? [] : chosen;
  }
  return patch;
}
