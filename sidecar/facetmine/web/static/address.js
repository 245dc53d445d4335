// A page's state, kept in its URL so that links, reloading, back and forward all work.

export class Address {
  #part;
  #onChange;

  /** `part` is "search" or "hash". A saved file is not always allowed to change its search. */
  constructor(part, onChange) {
    this.#part = part;
    this.#onChange = onChange;
    addEventListener("popstate", () => onChange(this.state));
  }

  get state() {
    const state = Object.fromEntries(new URLSearchParams(location[this.#part].slice(1)));
    return { ...state, page: Math.max(1, Number.parseInt(state.page, 10) || 1) };
  }

  /** Empty values leave the URL. Any change returns to the first page, unless it names a page. */
  go(changes, { replace = false } = {}) {
    const { page, ...state } = { ...this.state, page: 1, ...changes };
    const entries = Object.entries({ ...state, page: page > 1 && page });
    const url = new URL(location);
    url[this.#part] = new URLSearchParams(entries.filter(([, value]) => value));
    history[replace || url.href === location.href ? "replaceState" : "pushState"](null, "", url);
    this.#onChange(this.state);
  }
}
