// Finds the parts of an original that a rewrite keeps word for word. The service stores only the two texts.

// Chinese and Japanese have no spaces, so each of their characters is a token.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}`;
const TOKEN = new RegExp(String.raw`(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_])+|\S`, "gu");
const PAUSE = /^[,.:;，。：；、\]]$/;
const SEED = 3;
// Inside a reworded line, a shorter match is chance.
const LEAST_TOKENS = 4;
// Bounds the work on a text that repeats itself.
const MOST_CANDIDATES = 64;

/** Sorted, disjoint `[start, end)` offsets into `original`. */
export function keptSpans(original, rewrite) {
  const source = tokenize(original);
  const places = indexSeeds(source.words, original);
  const kept = new Uint8Array(source.words.length);
  let cursor = 0;
  for (const line of rewrite.split("\n")) {
    const { words } = tokenize(line);
    const sameLines = places.get(`\n${words.join(" ")}`);
    for (let at = 0; at < words.length; ) {
      const candidates = sameLines ?? places.get(words.length < SEED ? words[0] : seed(words, at)) ?? [];
      const { start, length } = longestMatch(source.words, candidates, cursor, words, at);
      if (length >= Math.min(LEAST_TOKENS, words.length) && (at === 0 || !PAUSE.test(words[at]))) {
        kept.fill(1, start, start + length);
        cursor = start + length;
        at += length;
      } else {
        at += 1;
      }
    }
  }
  return joinRuns(kept, source);
}

function tokenize(text) {
  const tokens = { words: [], starts: [], ends: [] };
  for (const match of text.matchAll(TOKEN)) {
    tokens.words.push(match[0].toLowerCase());
    tokens.starts.push(match.index);
    tokens.ends.push(match.index + match[0].length);
  }
  return tokens;
}

function seed(words, at) {
  return words.slice(at, at + SEED).join(" ");
}

/** Where each whole line occurs, each run of three tokens, and each single token, for lines shorter than that. */
function indexSeeds(words, text) {
  const places = new Map();
  const add = (key, at) => (places.has(key) ? places.get(key).push(at) : places.set(key, [at]));
  words.forEach((word, at) => {
    add(word, at);
    if (at + SEED <= words.length) add(seed(words, at), at);
  });
  let start = 0;
  for (const line of text.split("\n")) {
    const own = tokenize(line).words;
    add(`\n${own.join(" ")}`, start);
    start += own.length;
  }
  return places;
}

/** Selection keeps the order of a text, so of equal matches the first one after `cursor` wins. */
function longestMatch(source, candidates, cursor, words, at) {
  const first = firstAtLeast(candidates, cursor);
  let best = { start: 0, length: 0 };
  for (let tried = 0; tried < Math.min(candidates.length, MOST_CANDIDATES); tried++) {
    const start = candidates[(first + tried) % candidates.length];
    let length = 0;
    while (at + length < words.length && source[start + length] === words[at + length]) length++;
    if (length > best.length) best = { start, length };
  }
  return best;
}

function firstAtLeast(sorted, least) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

function joinRuns(kept, { starts, ends }) {
  const spans = [];
  kept.forEach((isKept, at) => {
    if (!isKept) return;
    if (kept[at - 1]) spans.at(-1)[1] = ends[at];
    else spans.push([starts[at], ends[at]]);
  });
  return spans;
}
