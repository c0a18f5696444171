// The server renders every page. This sends the forms, and changes the page in place so that focus and scrolling stay.
"use strict";

// One request at a time, so that each edit carries the revision that the one before it left.
let queue = Promise.resolve();
let waiting = 0;

function inTurn(work, form) {
  waiting += 1;
  document.documentElement.setAttribute("aria-busy", "true");
  queue = queue
    .then(work)
    .catch((error) => {
      console.error(error);
      showProblem(form, document.body.dataset.unreachable);
    })
    .finally(() => {
      waiting -= 1;
      document.documentElement.setAttribute("aria-busy", String(waiting > 0));
    });
}

function showProblem(form, text) {
  const own = form?.isConnected && form.querySelector(".problem");
  const place = own || document.querySelector("#commands .problem");
  place.textContent = text;
  place.scrollIntoView({ block: "nearest" });
}

// Showing a page

function show(html, sentForm) {
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  morph(document.body, page.body, sentForm);
}

function isSame(old, fresh) {
  return old.nodeName === fresh.nodeName && old.id === fresh.id;
}

function morph(old, fresh, sentForm) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const isOtherSubject = old.getAttribute("data-subject") !== fresh.getAttribute("data-subject");
  const hasOtherValue = old.getAttribute("value") !== fresh.getAttribute("value");
  const chosen = old.querySelector(":scope > option[selected]")?.value;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh, isOtherSubject ? old : sentForm);

  // What the user has typed stays, unless it was sent or the server has another value for it.
  if (old.matches("input, select") && !old.hasAttribute("data-stays")) {
    const hasOtherChoice = chosen !== old.querySelector(":scope > option[selected]")?.value;
    const isSliding = old.type === "range" && waiting > 1;
    const isTyped = !old.matches("[type=checkbox], [type=range], select[data-sends]");
    if (!isSliding && (!isTyped || old.form === sentForm || hasOtherValue || hasOtherChoice)) restore(old);
  }
}

function morphChildren(old, fresh, sentForm) {
  const unused = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    // A node with an id is looked for further on. Any other must be the next.
    const position = (child.id ? unused : unused.slice(0, 1)).findIndex((own) => isSame(own, child));
    if (position < 0) {
      old.insertBefore(child, unused[0] ?? null);
      continue;
    }
    for (const skipped of unused.splice(0, position)) old.removeChild(skipped);
    morph(unused.shift(), child, sentForm);
  }
  for (const stale of unused) old.removeChild(stale);
}

function restore(control) {
  if (control.matches("select")) {
    control.selectedIndex = Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
  } else if (control.type === "checkbox") {
    control.checked = control.defaultChecked;
  } else {
    control.value = control.defaultValue;
  }
}

// Going to another view, node or column

function showSelectedNode() {
  document.querySelector("#diagram a[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function go(address, focusId) {
  inTurn(async () => {
    const response = await fetch(address);
    if (!response.ok) throw new Error(response.statusText);
    show(await response.text(), null);
    history.replaceState(null, "", address);
    showSelectedNode();
    if (focusId) document.getElementById(focusId)?.focus();
    else if (document.activeElement === document.body) document.querySelector("main h2[tabindex]")?.focus();
  });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"), link.dataset.shows);
});

// Sending a form

const pending = new Set();

function send(form, action, { submitter, control }) {
  const fields = {};
  for (const [name, value] of new FormData(form, submitter)) (fields[name] ??= []).push(value);
  // A second click must not repeat an edit. Undo and redo may be repeated.
  const key = JSON.stringify([action, fields]);
  if (pending.has(key) && submitter && !["undo", "redo"].includes(action)) return;
  pending.add(key);
  inTurn(async () => {
    try {
      const body = JSON.stringify({ action, fields, revision: Number(document.body.dataset.revision) });
      const headers = { "Content-Type": "application/json" };
      const response = await fetch(document.body.dataset.act, { method: "POST", headers, body });
      if (!response.ok) return showProblem(form, await response.text());
      const { page, problem } = await response.json();
      if (page) show(page, problem ? null : form);
      else if (control && control.type !== "text") restore(control);
      if (problem) showProblem(form, problem);
      else if (action === "run") window.open(document.body.dataset.run);
    } finally {
      pending.delete(key);
    }
  }, form);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (submitter?.getAttribute("aria-disabled") === "true") return;
  // Enter in a box that sends itself has already done so.
  if (document.activeElement.matches("input[data-sends]") && (!submitter || submitter.hidden) && waiting) return;
  send(form, submitter?.dataset.action ?? form.dataset.action, { submitter });
});

document.addEventListener("change", ({ target }) => {
  if (!target.hasAttribute("data-sends")) return;
  send(target.form, target.dataset.sends || target.form.dataset.action, { control: target });
});

// A slider says where it is before it is let go.
document.addEventListener("input", ({ target }) => {
  if (target.matches("input.cut")) {
    target.parentElement.querySelector("[name=cut]").value = JSON.parse(target.form.dataset.stops)[target.value];
  } else if (target.matches("input.cutoff")) {
    const points = JSON.parse(document.getElementById("sliders").dataset.points);
    target.form.querySelector("output").textContent = points[target.value];
  }
});

// The keyboard

function neighbour(node, key) {
  const name = node.dataset.node;
  const path = name === "root" ? [] : name.split(".").map(Number);
  const above = path.slice(0, -1);
  const last = path.at(-1);
  const paths = { ArrowLeft: above, ArrowRight: [...path, 1], ArrowUp: [...above, last - 1], ArrowDown: [...above, last + 1] };
  return key in paths && document.querySelector(`#diagram a[data-node="${paths[key].join(".") || "root"}"]`);
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input:not([type=range], [type=checkbox])");
  if (event.ctrlKey || event.metaKey) {
    const commands = isTyping ? { s: "save" } : { s: "save", z: event.shiftKey ? "redo" : "undo", y: "redo" };
    if (!(key in commands)) return;
    event.preventDefault();
    // Leaving the box sends what it holds, before the save.
    if (isTyping) document.getElementById("save").focus();
    document.getElementById(commands[key]).click();
  } else if (event.target.matches("#diagram a") && event.key.startsWith("Arrow")) {
    event.preventDefault();
    const next = neighbour(event.target, event.key);
    if (!next) return;
    next.focus();
    go(next.getAttribute("href"));
  }
});

showSelectedNode();
