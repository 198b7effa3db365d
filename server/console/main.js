// Every listener is here, on the document, so that views are plain trees that can be patched.
import { call } from "./api.js";
import { drawFrame, enter, navigate, refresh, showLogin, togglePause } from "./app.js";
import { patch } from "./dom.js";
import { sentence } from "./format.js";
import { notice } from "./parts.js";
import { href, route } from "./route.js";

const TYPING_MS = 250;
const TOAST_MS = 6000;
let typing, toasting;

function toast(tone, text) {
  const element = document.getElementById("toast");
  patch(element, notice(tone, sentence(text)));
  clearTimeout(toasting);
  toasting = setTimeout(() => patch(element), TOAST_MS);
}

const actions = {
  skip: () => document.getElementById("main").focus(),
  pause: togglePause,
  async logout() {
    await call("DELETE", "session");
    showLogin("");
  },
  async run({ job }) {
    await call("POST", `jobs/${encodeURIComponent(job)}/run`);
    toast("good", `asked the leader to run ${job}`);
    await refresh();
  },
};

const forms = {
  async login(fields) {
    try {
      await call("POST", "session", Object.fromEntries(Object.entries(fields).filter(([, value]) => value)));
      await enter();
    } catch (error) {
      showLogin(sentence(error.message));
    }
  },
  explain({ id }) {
    if (id.trim()) location.hash = href("explain", { id: id.trim() });
  },
  // A filter changes the URL without a hashchange, which would take the focus from its field.
  filter(fields, typed) {
    clearTimeout(typing);
    const target = href(route().view, Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, value.trim()])));
    if (target === location.hash) return;
    history[typed ? "replaceState" : "pushState"](null, "", target);
    refresh();
  },
};

function send(form, typed = false) {
  if (form.isConnected) forms[form.dataset.form](Object.fromEntries(new FormData(form)), typed);
}

document.addEventListener("click", async ({ target }) => {
  const data = target.closest("[data-action]")?.dataset;
  try {
    if (data) await actions[data.action](data);
  } catch (error) {
    toast("bad", error.message);
  }
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target);
});
document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) send(target.form);
});
document.addEventListener("input", ({ target }) => {
  // A field that needs a whole name waits for Enter, unless it was cleared.
  if (!target.matches(".filters input") || target.value && !target.matches("[data-instant]")) return;
  clearTimeout(typing);
  typing = setTimeout(send, TYPING_MS, target.form, true);
});
document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (!search || event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
  search.select();
});
document.addEventListener("selectionchange", drawFrame);
document.addEventListener("visibilitychange", () => refresh(false));
addEventListener("hashchange", () => {
  clearTimeout(typing);
  navigate();
});

refresh();
