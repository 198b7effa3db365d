// Every listener is here, on the document, so that views are plain trees that can be patched.
import { call } from "./api.js";
import { context, drawFrame, enter, navigate, refresh, refreshAfterChange, showLogin, togglePause } from "./app.js";
import { closeTask, confirmTask, editTask, openTask, previewTask } from "./dialog.js";
import { patch } from "./dom.js";
import { sentence } from "./format.js";
import { notice } from "./parts.js";
import { projectRef, projectWithLabel, suggestProjects } from "./projects.js";
import { href, route } from "./route.js";
import * as tasks from "./tasks/index.js";

const TYPING_MS = 250;
const TOAST_MS = 6000;
let typing, suggesting, toasting;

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
    try {
      await call("DELETE", "session");
      showLogin("");
    } catch (error) {
      toast("bad", error.message);
      await refresh(); // That shows the login if the cookie is gone all the same.
    }
  },
  task: async ({ task, subject }) => openTask(await tasks[task](JSON.parse(subject), context)),
  close: closeTask,
  async confirm(_, { detail: clicks }) {
    // The second click of a double click on Preview lands here, before anyone could read the preview.
    const done = clicks < 2 && await confirmTask();
    if (!done) return;
    toast("good", done);
    await refreshAfterChange();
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
    if (id) location.hash = href("explain", { id });
  },
  task: previewTask,
  // A filter changes the URL without a hashchange, which would take the focus from its field.
  filter(fields, typed) {
    clearTimeout(typing);
    const target = href(route().view, { ...fields, project: fields.project && projectRef(fields.project) });
    if (target === location.hash) return;
    history[typed ? "replaceState" : "pushState"](null, "", target);
    refresh();
  },
};

function send(form, typed = false) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, name === "password" ? value : value.trim()]);
  if (form.isConnected) forms[form.dataset.form](Object.fromEntries(fields), typed);
}

document.addEventListener("click", async (event) => {
  const data = event.target.closest("[data-action]")?.dataset;
  try {
    if (data) await actions[data.action](data, event);
  } catch (error) {
    toast("bad", error.message);
  }
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target);
});
document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters :is(select, [type=datetime-local], [type=month])")) send(target.form);
});
document.addEventListener("input", ({ target }) => {
  if (target.closest("dialog")) editTask();
  const isProject = target.matches("[list=projects]");
  const picked = isProject && projectWithLabel(target.value);
  clearTimeout(suggesting);
  if (isProject && !picked) suggesting = setTimeout(suggestProjects, TYPING_MS, target);
  // A field that needs a whole name waits for Enter, unless it was cleared or a suggestion was picked.
  if (!target.matches(".filters [type=search]") || target.value && !picked && !target.matches("[data-instant]")) return;
  clearTimeout(typing);
  typing = setTimeout(send, TYPING_MS, target.form, true);
});
document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (!search || event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select, textarea")) return;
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
