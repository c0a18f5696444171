// The server renders every page. This sends the forms, and changes the page in place so that focus and scrolling stay.
"use strict";

// Requests go one at a time, so that each edit carries the revision that the one before it left.

let queue = Promise.resolve();
let waiting = 0;
let refusals = 0;

function inTurn(work) {
  waiting += 1;
  document.documentElement.setAttribute("aria-busy", "true");
  queue = queue
    .then(work)
    .catch((error) => {
      console.error(error);
      showProblem(null, document.body.dataset.unreachable);
    })
    .finally(() => {
      waiting -= 1;
      document.documentElement.setAttribute("aria-busy", String(waiting > 0));
    });
}

function showProblem(form, text) {
  const place = (form?.isConnected && form.querySelector(".problem")) || document.querySelector("#commands .problem");
  place.textContent = text;
  place.scrollIntoView({ block: "nearest" });
}

// What the user has entered and the draft does not hold yet. It outlasts new pages and a reload, and is marked.

const entered = JSON.parse(sessionStorage.getItem("entered") ?? "{}");
const CONTROLS = "form :is(input:not([type=hidden]), select):not([data-stays])";

// A form's subject is what it edits, such as a node. The same form serves many in turn.
function subjectOf(form) {
  return form.dataset.subject ?? form.id;
}

function keyOf(control) {
  // An entry that waits for Apply lapses if another edit changes the value that it was to replace.
  const replaced = control.hasAttribute("data-sends") ? "" : draftValueOf(control);
  return JSON.stringify([subjectOf(control.form), control.name, [...control.form.elements].indexOf(control), replaced]);
}

function valueOf(control) {
  return control.type === "checkbox" ? control.checked : control.value;
}

function draftValueOf(control) {
  if (control.type === "checkbox") return control.defaultChecked;
  return control.options ? (control.querySelector("[selected]") ?? control.options[0]).value : control.defaultValue;
}

function showEntries() {
  for (const control of document.querySelectorAll(CONTROLS)) {
    const value = entered[keyOf(control)] ?? draftValueOf(control);
    if (value !== valueOf(control)) control[control.type === "checkbox" ? "checked" : "value"] = value;
    if (!control.toggleAttribute("data-entered", value !== draftValueOf(control))) delete entered[keyOf(control)];
  }
  sessionStorage.setItem("entered", JSON.stringify(entered));
}

// Returns a function that forgets what the controls hold now, but not what is entered in them meanwhile.
function forgetting(controls) {
  const held = controls.map((control) => [keyOf(control), valueOf(control)]);
  return () => {
    for (const [key, value] of held) if (entered[key] === value) delete entered[key];
    showEntries();
  };
}

function cutBoxOf(slider) {
  return slider.parentElement.querySelector("[name=cut]");
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches(CONTROLS)) return;
  entered[keyOf(target)] = valueOf(target);
  if (target.matches("input.cut")) {
    entered[keyOf(cutBoxOf(target))] = JSON.parse(target.form.dataset.stops)[target.value];
  } else if (target.matches("input.cutoff")) {
    const points = JSON.parse(document.getElementById("sliders").dataset.points);
    target.form.querySelector("output").textContent = points[target.value];
  }
  showEntries();
});

// Showing a page

function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const hadFocus = document.activeElement !== document.body;
  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  morph(document.body, page.body);
  showEntries();
  history.replaceState(null, "", document.body.dataset.here);
  if (hadFocus && document.activeElement === document.body) {
    document.querySelector("main h2[tabindex]")?.focus({ preventScroll: true });
  }
}

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const unused = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    // A node with an id is looked for further on. Any other must be the next.
    const isSame = (own) => own.nodeName === child.nodeName && own.id === child.id;
    const position = (child.id ? unused : unused.slice(0, 1)).findIndex(isSame);
    if (position < 0) {
      old.insertBefore(child, unused[0] ?? null);
      continue;
    }
    for (const skipped of unused.splice(0, position)) old.removeChild(skipped);
    morph(unused.shift(), child);
  }
  for (const stale of unused) old.removeChild(stale);
}

// Going to another view, node or column

function showSelectedNode() {
  document.querySelector("#diagram a[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function go(address, { focusId, isNew = true } = {}) {
  inTurn(async () => {
    const response = await fetch(address);
    if (!response.ok) throw new Error(response.statusText);
    if (isNew) history.pushState(null, "", address);
    show(await response.text());
    showSelectedNode();
    if (focusId) document.getElementById(focusId)?.focus();
  });
}

window.addEventListener("popstate", () => go(location.href, { isNew: false }));

document.addEventListener("click", (event) => {
  // The second click of a double click would meet whatever has taken the place of the first one's button.
  if (event.detail > 1 && event.target.matches("button:not(#undo, #redo)")) return event.preventDefault();
  const link = event.target.closest("a[data-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"), { focusId: link.dataset.shows });
});

// Sending a form

const pending = new Set();

// `source` is the button that was pressed, or the control that sends itself.
function send(form, source) {
  const isButton = !source || source.matches("button");
  const action = source?.dataset.action ?? form.dataset.action;
  const fields = { changed: [source?.name ?? ""] };
  for (const [name, value] of new FormData(form, isButton ? source : null)) (fields[name] ??= []).push(value);
  const request = JSON.stringify([action, fields]);
  if (pending.has(request) && (isButton || source.type === "text") && !["undo", "redo"].includes(action)) return;
  pending.add(request);

  const isAlone = !isButton && !source.matches("input.cut");
  const forgetSent = forgetting(isAlone ? [source] : [...form.elements].filter((own) => own.matches(CONTROLS)));
  // Typed text stays if it is refused. A slider, a tick or a choice that sends itself goes back.
  const goingBack = isButton || source.type === "text" ? [] : isAlone ? [source] : [source, cutBoxOf(source)];
  const forgetRefused = forgetting(goingBack);
  const subject = subjectOf(form);
  const earlierRefusals = refusals;

  inTurn(async () => {
    try {
      // It was meant for the page as it was, so it does not follow a refusal, nor go to another subject.
      if (refusals !== earlierRefusals) {
        return (document.querySelector("#commands .problem").textContent ||= document.body.dataset.afterRefusal);
      }
      if (!form.isConnected || subjectOf(form) !== subject) return showProblem(null, document.body.dataset.overtaken);
      const { page, problem } = await post(action, fields);
      if (page) show(page);
      if (problem) {
        refusals += 1;
        return showProblem(form, problem);
      }
      forgetSent();
      if (form.id === "commands") afterCommand(action);
    } finally {
      pending.delete(request);
      forgetRefused();
    }
  });
}

async function post(action, fields) {
  const body = JSON.stringify({ action, fields, revision: Number(document.body.dataset.revision) });
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(document.body.dataset.act, { method: "POST", headers, body });
  return response.ok ? response.json() : { problem: await response.text() };
}

function afterCommand(action) {
  if (action === "run") window.open(document.body.dataset.run);
  const hasSaved = ["save", "copy", "run"].includes(action);
  if (hasSaved && document.querySelector("[data-entered]")) showProblem(null, document.body.dataset.unapplied);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (submitter?.getAttribute("aria-disabled") === "true") return;
  const isEnter = (!submitter || submitter.hidden) && document.activeElement.matches("input[data-sends]");
  send(form, isEnter ? document.activeElement : submitter);
});

document.addEventListener("change", ({ target }) => {
  if (target.hasAttribute("data-sends")) send(target.form, target);
});

// The keyboard

function neighbour(node, key) {
  const name = node.dataset.node;
  const path = name === "root" ? [] : name.split(".").map(Number);
  const above = path.slice(0, -1);
  const last = path.at(-1);
  const paths = {
    ArrowLeft: above,
    ArrowRight: [...path, 1],
    ArrowUp: [...above, last - 1],
    ArrowDown: [...above, last + 1],
  };
  return document.querySelector(`#diagram a[data-node="${paths[key].join(".") || "root"}"]`);
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey) {
    const isTyping = target.type === "text";
    const commands = isTyping ? { s: "save" } : { s: "save", z: event.shiftKey ? "redo" : "undo", y: "redo" };
    if (!(key in commands)) return;
    event.preventDefault();
    // Leaving a reason's box sends it, before the save.
    if (isTyping) document.getElementById("save").focus();
    document.getElementById(commands[key]).click();
  } else if (key === "escape" && target.form) {
    forgetting([...target.form.elements].filter((own) => own.matches(CONTROLS)))();
    showProblem(target.form, "");
  } else if (target.matches("#diagram a") && key.startsWith("arrow")) {
    event.preventDefault();
    const next = neighbour(target, event.key);
    if (!next) return;
    next.focus();
    go(next.getAttribute("href"), { isNew: false });
  }
});

showEntries();
showSelectedNode();
