// Starts the console, and shows the page that the address names.

import { keepPlace, place, readAddress } from "./address.js";
import { fill, h } from "./dom.js";
import { loadLanguage, preferredLanguage, t } from "./language.js";
import { lifePage } from "./life.js";
import { overviewPage } from "./overview.js";
import { playgroundPage } from "./playground.js";
import { sessionPage } from "./session.js";
import { sessionsPage } from "./sessions.js";
import { settingsPage } from "./settings.js";
import { applyTheme, markCurrent, topBar } from "./shell.js";
import { signInPage } from "./signin.js";
import { currentToken } from "./token.js";
import { button, failure, heading, show } from "./widgets.js";

const PAGES = new Map([
  ["overview", overviewPage],
  ["sessions", (address) => (address.argument ? sessionPage(address) : sessionsPage(address))],
  ["playground", playgroundPage],
  ["life", lifePage],
  ["settings", settingsPage],
]);

let main;
let signedIn = false;

/** Draws everything again. Unsaved edits and the playground's text are kept in their own modules, so they survive. */
async function draw({ signedOut = null, focus = "h1" } = {}) {
  signedIn = Boolean(currentToken());
  main = h("main");
  fill(document.body, topBar(signedIn && [...PAGES.keys()], draw), main);
  if (signedIn) return route(focus);
  document.title = `${t("signin.title")} · Pith`;
  fill(main, signInPage(signedOut, draw));
  document.querySelector(focus === "h1" ? "[type=password]" : focus).focus();
}

async function route(focus) {
  const address = readAddress();
  const name = PAGES.has(address.page) ? address.page : "overview";
  markCurrent(name);
  document.title = `${t(`page.${name}`)} · Pith`;
  const [before, { scroll = 0, visited }] = [document.activeElement, place()];
  const isLatest = await show(main, async () => {
    try {
      return await PAGES.get(name)(address);
    } catch (error) {
      const retry = button(t("retry"), () => route("h1"));
      return [heading(t(`page.${name}`), retry), failure(error)];
    }
  });
  if (!isLatest) return;
  // A link leads to its target once. Back and a reload return to where the user was.
  const linked = !visited && main.querySelector("[data-linked]");
  keepPlace({ visited: true });
  if (linked) return linked.focus();
  scrollTo(0, scroll);
  // If the user has moved the focus meanwhile, it stays there.
  if ([before, document.body].includes(document.activeElement)) {
    document.querySelector(focus)?.focus({ preventScroll: true });
  }
}

addEventListener("hashchange", () => signedIn && route("h1"));
addEventListener("signedout", ({ detail }) => signedIn && draw({ signedOut: detail }));

applyTheme();
await loadLanguage(preferredLanguage());
await draw();
