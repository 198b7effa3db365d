// All that selects what is shown is in the URL's fragment, as in #/hosts?zone=az-a.
import { queryString } from "./api.js";

export const href = (view, query) => `#/${view}${queryString(query)}`;

export function route() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, query: Object.fromEntries(new URLSearchParams(query)) };
}

// amended is the present page with some of its query changed.
export function amended(changes) {
  const { view, query } = route();
  return href(view, { ...query, ...changes });
}
