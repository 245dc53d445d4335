const tree = document.querySelector("facetmine-tree");
const status = document.querySelector("[role=status]");

function article({ title, text }) {
  const node = document.querySelector("template").content.cloneNode(true);
  node.querySelector("h2").textContent = title;
  node.querySelector("p").textContent = text;
  return node;
}

async function show() {
  const asked = location.search;
  const params = new URLSearchParams(asked);
  document.querySelector("[name=q]").value = params.get("q");
  const reply = await fetch(`search${asked}`);
  const found = reply.ok && (await reply.json());
  if (asked !== location.search) return; // A later click has overtaken this one.
  status.textContent = found ? `${found.total} results` : "The search failed.";
  if (!found) return;
  document.querySelector("#hits").replaceChildren(...found.hits.map(article));
  tree.result = found.topics;
  tree.selected = params.get("facet");
}

tree.addEventListener("facet-select", ({ detail }) => {
  const url = new URL(location);
  if (detail.key) url.searchParams.set("facet", detail.key);
  else url.searchParams.delete("facet");
  history.pushState(null, "", url);
  show();
});
addEventListener("popstate", show);
show();
