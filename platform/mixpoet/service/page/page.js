// Text from the user or the server reaches the page only through textContent and attributes.
const NAMES = {
  experience: "经历", military: "军旅", countryside: "田园", other: "其他",
  era: "时代", prosperous: "盛世", troubled: "乱世",
};
const MARKS = { 平: "○", 仄: "●", 中: "◐" };
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const $ = (selector, within = document) => within.querySelector(selector);
const form = $("#request");
const fields = form.elements;
let models = [];
let lastBody = null;
let latest = 0;

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const bilingual = (name, chinese = Object.hasOwn(NAMES, name) && NAMES[name]) =>
  chinese ? [element("b", { lang: "zh" }, chinese), ` ${name}`] : [name];

function tell(text, isError = false) {
  Object.assign($("#status"), { textContent: text, className: isError ? "error" : "" });
}

async function call(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (fields.key.value) headers.Authorization = `Bearer ${fields.key.value}`;
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  if (response.status === 401) $("#key-field").hidden = false;
  const answer = await response.json().catch(() => ({ error: { message: response.statusText } }));
  if (!response.ok) throw new Error([answer.error.field, answer.error.message].filter(Boolean).join(": "));
  return answer;
}

async function loadModels() {
  ({ models } = await call("v1/models"));
  fields.model.replaceChildren(...models.map(({ name }) => new Option(name)));
  showControls();
}

const chosen = () => models[fields.model.selectedIndex];
const isProse = () => chosen().topics.length > 0;

function showControls() {
  const { factors, topics, language } = chosen();
  for (const node of document.querySelectorAll(".verse, .prose")) node.hidden = node.classList.contains("prose") !== isProse();
  if (fields.keyword.lang !== language) {
    Object.assign(fields.keyword, { lang: language, value: { zh: "春风", nl: "zee" }[language] ?? "" });
    Object.assign(fields.avoid, { lang: language, value: "", placeholder: isProse() ? "" : "愁，何处" });
  }
  fields.topic.replaceChildren(new Option("由关键词推断 From the keyword", ""),
    ...topics.map((words, number) => new Option(`${number} · ${words.slice(0, 4).join(", ")}`, number)));
  $("#factors").replaceChildren(...Object.entries(factors).map(([factor, classes]) => {
    const infer = element("input", { type: "checkbox", checked: true });
    const sliders = classes.map((name) => {
      const slider = element("input", { type: "range", min: 0, max: 1, step: 0.05, value: 0.5 });
      slider.dataset.class = name;
      slider.oninput = () => { infer.checked = false; };
      return element("label", { className: "slider" }, element("span", {}, ...bilingual(name)), slider);
    });
    const label = element("span", {}, ...bilingual("Infer from the keyword", "由关键词推断"));
    const group = element("fieldset", {}, element("legend", {}, ...bilingual(factor)),
      element("label", { className: "infer" }, infer, label), ...sliders);
    group.dataset.factor = factor;
    return group;
  }));
}

const factorGroups = () => [...$("#factors").children].map((group) =>
  ({ factor: group.dataset.factor, inferred: $(".infer input", group).checked, sliders: [...group.querySelectorAll("[type=range]")] }));

function requestBody(eachMixture) {
  const body = { model: fields.model.value, adventure: +fields.adventure.value };
  const own = isProse() ? ["scheme", "syllables"] : ["form", "book", "acrostic", "rhyme"];
  for (const name of ["keyword", ...own]) if (fields[name].value.trim()) body[name] = fields[name].value;
  if (fields.avoid.value.trim()) body.avoid = [fields.avoid.value];
  if (isProse()) return fields.topic.value ? { ...body, topic: +fields.topic.value } : body;
  if (eachMixture) return { ...body, each_mixture: true };
  const given = factorGroups().filter(({ inferred }) => !inferred);
  const weights = (sliders) => Object.fromEntries(sliders.map((slider) => [slider.dataset.class, +slider.value]));
  return { ...body, mix: Object.fromEntries(given.map(({ factor, sliders }) => [factor, weights(sliders)])) };
}

// With `card`, the new poem takes that card's place and its locked characters stay locked.
async function write(body, card) {
  const turn = ++latest;
  $("#poems").ariaBusy = true;
  tell("吟哦中 Writing…");
  try {
    const { poems, seed, notes } = await call("v1/poems", body);
    if (turn !== latest) return;
    lastBody = { ...body, seed };
    const cards = poems.map((poem) => (poem.topic ? proseCard(poem) : poemCard(poem, body)));
    if (card) {
      card.replaceWith(cards[0]);
      $("footer button", cards[0]).focus();
    } else $("#poems").replaceChildren(...cards);
    if (!body.each_mixture) {
      for (const { factor, inferred, sliders } of factorGroups()) {
        if (inferred) sliders.forEach((slider) => { slider.value = poems[0].mix[factor]?.[slider.dataset.class] ?? 0; });
      }
    }
    $("#copy").disabled = false;
    $("#curl").hidden = true;
    tell(notes.join(" ") || (poems[0].topic ? "" : "点字锁定，其余重写。Click characters to lock them, then rewrite the rest."));
  } catch (error) {
    if (turn === latest) tell(error.message, true);
  } finally {
    if (turn === latest) $("#poems").ariaBusy = false;
  }
}

function verse(lines, tones, character) {
  return lines.map((line, row) => element("div", { className: "line" }, ...[...line].map((char, column) => {
    const node = character(row, column);
    node.classList.add("char");
    node.textContent = char;
    node.dataset.mark ??= MARKS[tones[row]?.[column]] ?? "";
    return node;
  })));
}

function stanzas(lines, scheme, lang) {
  const rest = [...lines];
  return element("div", { className: "stanzas", lang }, ...scheme.split(" ").map((stanza) => element("div", {},
    ...[...stanza].map((letter) => element("p", {}, element("small", {}, letter), element("span", {}, rest.shift()))))));
}

function proseCard(poem) {
  const { topics, language } = chosen();
  const [[topic]] = Object.entries(poem.topic).sort((a, b) => b[1] - a[1]);
  const heading = element("h3", {}, `${topic} · ${topics[topic]?.slice(0, 4).join(", ") ?? ""}`);
  return element("article", { className: "card" }, heading, stanzas(poem.lines, poem.rhyme, language));
}

function poemCard(poem, body) {
  const card = $("#card").content.firstElementChild.cloneNode(true);
  const leading = Object.values(poem.mix).map((weights) => Object.keys(weights).reduce((a, b) => (weights[b] > weights[a] ? b : a)));
  $("h3", card).append(...leading.flatMap((name, index) => [index ? " · " : "", ...bilingual(name)]));
  $(".about", card).textContent = poem.rhyme;
  const grid = $(".poem", card);
  grid.append(...verse(poem.lines, poem.tones, (row, column) => {
    const isLocked = [...(body.template?.[row] ?? "")][column] > "_";
    const button = element("button", { type: "button", title: poem.pinyin[row].split(" ")[column], tabIndex: row || column ? -1 : 0 });
    button.ariaPressed = isLocked;
    button.onclick = () => { button.ariaPressed = button.ariaPressed !== "true"; };
    button.onkeydown = (event) => {
      const move = MOVES[event.key];
      const next = move && grid.children[row + move[0]]?.children[column + move[1]];
      if (!next) return;
      event.preventDefault();
      [button.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    };
    if (column === poem.tones[row].length - 1 && poem.tones[row].endsWith("平")) {
      button.className = "rhyme";
      button.dataset.mark = "◎";
    }
    return button;
  }));
  const rewrite = $("footer button", card);
  rewrite.append(...bilingual("Rewrite the rest", "重写其余"));
  rewrite.onclick = () => {
    const kept = (button) => (button.ariaPressed === "true" ? button.textContent : "_");
    const template = [...grid.children].map((line) => [...line.children].map(kept).join(""));
    write({ ...body, each_mixture: false, mix: poem.mix, template }, card);
  };
  return card;
}

form.onsubmit = async (event) => {
  event.preventDefault();
  try {
    if (!models.length) await loadModels();
  } catch (error) {
    return tell(error.message, true);
  }
  await write(requestBody(event.submitter?.value === "each"));
  $("#status").scrollIntoView({ block: innerWidth < 768 ? "start" : "nearest" });
};
fields.model.onchange = showControls;

$("#copy").onclick = async () => {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = $("#key-field").hidden ? "" : ' -H "Authorization: Bearer $MIXPOET_API_KEY"';
  const command = `curl ${quoted(new URL("v1/poems", location).href)} -H 'Content-Type: application/json'${key} -d ${quoted(JSON.stringify(lastBody))}`;
  Object.assign($("#curl"), { textContent: command, hidden: false });
  // Browsers give the clipboard only to HTTPS and localhost; elsewhere the command stays on the page.
  await navigator.clipboard?.writeText(command).then(() => tell("已复制 Copied."), () => {});
};

$("#check").onsubmit = async (event) => {
  event.preventDefault();
  try {
    const verdict = await call("v1/check", { text: event.target.elements.text.value, book: fields.book.value });
    const isFault = (row, column) => verdict.faults.some(({ line, position }) => line === row + 1 && position === column + 1);
    const item = (className) => ({ rule, line, position, character, message }) => element("li", { className },
      element("b", { lang: "zh" }, rule), `${line ? ` line ${line}` : ""}${position ? `, character ${position} (${character})` : ""}: ${message}`);
    if (verdict.language) {
      return $("#verdict").replaceChildren(
        element("p", { className: verdict.ok ? "" : "error" }, ...bilingual(`Scheme ${verdict.scheme}`, "韵式")),
        stanzas(verdict.lines, verdict.scheme, verdict.language),
        element("ul", {}, ...verdict.faults.map(item("error")), ...verdict.warnings.map(item(""))),
      );
    }
    const summary = verdict.ok ? bilingual(`Regulated · ${verdict.form} · ${verdict.rhyme}`, "合律") : bilingual("Not regulated", "不合律");
    $("#verdict").replaceChildren(
      element("p", { className: verdict.ok ? "" : "error" }, ...summary),
      element("div", { className: "poem", lang: "zh" },
        ...verse(verdict.lines, verdict.tones, (row, column) => element("span", { className: isFault(row, column) ? "fault" : "" }))),
      element("ul", {}, ...verdict.faults.map(item("error")), ...[...verdict.warnings, ...verdict.licences].map(item(""))),
    );
  } catch (error) {
    $("#verdict").replaceChildren(element("p", { className: "error" }, error.message));
  }
};

const mixtures = () => Object.values(chosen().factors).reduce((count, classes) => count * classes.length, 1);
loadModels().then(() => write(requestBody(mixtures() <= 12)), (error) => tell(error.message, true));
