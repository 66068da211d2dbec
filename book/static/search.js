// Search by passage, so that a result opens at its place. Sphinx's own search knows only whole pages.
const plain = (text) => " " + text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, " ");

/** The best passage of each section that has every word, those with the whole phrase first. */
function findPassages(query) {
  const words = plain(query).split(" ").filter(Boolean).map((word) => " " + word);
  const phrase = words.join("");
  const sections = new Map();
  for (const [page, passages] of Object.entries(window.PASSAGES)) {
    for (const [anchor, heading, text] of passages) {
      const body = plain(text);
      if (!words.length || !words.every((word) => plain(heading).concat(body).includes(word))) continue;
      const at = Math.max(body.indexOf(phrase), 0) || Math.max(...words.map((word) => body.indexOf(word)));
      if (at < 0) continue;
      const isName = heading.endsWith(text) || body === phrase;
      const asTyped = text.toLowerCase().includes(query.trim().toLowerCase());
      const score = body.includes(phrase) ? 100 + 100 * asTyped + 1000 * isName : 1;
      const best = sections.get(page + heading) ?? { score: 0, total: 0 };
      if (score > best.score) Object.assign(best, { score, heading, text, at, href: `${page}.html#${anchor}` });
      best.total += score;
      sections.set(page + heading, best);
    }
  }
  return [...sections.values()].sort((a, b) => b.score - a.score || b.total - a.total);
}

function showPassages(query) {
  const found = findPassages(query);
  for (const { href, heading, text, at } of found) {
    const start = at > 80 ? text.indexOf(" ", at - 80) + 1 : 0;
    const snippet = (start ? "…" : "") + text.slice(start, start + 240) + (text.length > start + 240 ? "…" : "");
    Search.output.appendChild(document.createElement("li")).append(
      Object.assign(document.createElement("a"), { href, textContent: heading }),
      Object.assign(document.createElement("p"), { className: "context", textContent: snippet }),
    );
  }
  Search.stopPulse();
  Search.title.textContent = "Search results";
  Search.status.textContent = found.length ? `Sections found: ${found.length}.` : "No passage has all of those words.";
}

document.addEventListener("DOMContentLoaded", () => (Search.query = showPassages));
