// The page's address, such as #/sessions/s1?q=word, and the place in the page that Back and a reload return to.

export function readAddress() {
  const [, page, argument, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  return { page, argument: decoded(argument), query: new URLSearchParams(query) };
}

export function sessionAddress(sessionId) {
  return `#/sessions/${encodeURIComponent(sessionId)}`;
}

/** Sets one parameter of the address, or removes it if `value` is empty. It adds no entry to the history. */
export function setParameter(name, value) {
  const { query } = readAddress();
  if (value) query.set(name, value);
  else query.delete(name);
  const path = location.hash.split("?")[0] || "#/";
  history.replaceState(history.state, "", query.size ? `${path}?${query}` : path);
}

/** `scroll` is how far the page was scrolled, and `shown` how many items its list had. A first visit has neither. */
export function place() {
  return history.state ?? {};
}

export function keepPlace(changes) {
  history.replaceState({ ...place(), ...changes }, "");
}

// Someone who types an address does not escape a percent sign.
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// The browser would scroll before the page has its content.
history.scrollRestoration = "manual";
addEventListener("popstate", () => scrollTo(0, place().scroll ?? scrollY));
for (const event of ["scrollend", "click"]) {
  document.addEventListener(event, () => document.querySelector("main[aria-busy]") || keepPlace({ scroll: scrollY }));
}
