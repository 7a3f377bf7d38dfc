// Which strategy each agent preset uses.

import { fill, h } from "./dom.js";
import { markEdited, nameInput, strategyChoice } from "./fields.js";
import { t } from "./language.js";
import { edits, MAPPING } from "./saving.js";
import { button, card, form } from "./widgets.js";

export function mappingCard(strategies) {
  const list = h("ul.mapping");
  const input = nameInput("mapping.name", 128);
  const mapped = () => edits.names(MAPPING).filter((name) => edits.value([MAPPING, name]));

  function draw() {
    markEdited(fill(list, mapped().length ? mapped().map(row) : h("li.hint", null, t("mapping.empty"))));
  }

  function row(name) {
    function remove() {
      edits.set([MAPPING, name], null);
      draw();
      input.focus();
    }
    const label = t("mapping.strategy", { name });
    const [dropdown, note] = strategyChoice([MAPPING, name], strategies, { "aria-label": label });
    return h(
      "li",
      null,
      h("code", null, name),
      dropdown,
      button(t("remove"), remove, { kind: "quiet", "aria-label": t("remove.named", { name }) }),
      note,
    );
  }

  function add() {
    const name = input.value.trim().normalize("NFC");
    if (!name) return input.focus();
    if (!mapped().includes(name)) edits.set([MAPPING, name], edits.value(["strategy"]) ?? "distill");
    input.value = "";
    draw();
    list.querySelectorAll("select")[mapped().indexOf(name)].focus();
  }

  draw();
  const addButton = button(t("mapping.add"), add);
  return card(t("mapping.title"), t("mapping.hint"), list, form("row", addButton, input, addButton));
}
