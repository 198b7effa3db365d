import { h } from "./dom.js";
import { notice } from "./parts.js";

const field = (label, name, attributes) =>
  h("label", null, label, h("input", { name, required: true, autocapitalize: "off", spellcheck: "false", ...attributes }));

export function loginPage(message) {
  return h("div", { class: "login", "data-key": "login" },
    h("h1", null, "Log in with Keystone"),
    h("div", { role: "alert" }, message && notice("bad", message)),
    h("form", { "data-form": "login", "data-key": "password", method: "post" },
      field("User", "user", { autocomplete: "username" }),
      field("Password", "password", { type: "password", autocomplete: "current-password" }),
      field("Project", "project"),
      h("div", { class: "pair" },
        field("User's domain", "user_domain", { required: false, placeholder: "Default" }),
        field("Project's domain", "project_domain", { required: false, placeholder: "The user's" })),
      h("button", { class: "primary" }, "Log in")),
    h("details", null, h("summary", null, "Use a token instead"),
      h("form", { "data-form": "login", method: "post" },
        field("Token, from openstack token issue", "token", { type: "password", autocomplete: "off" }),
        h("button", null, "Log in with the token"))));
}
