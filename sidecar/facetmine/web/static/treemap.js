// Facets as nested tiles whose areas follow their counts.

import { tinted } from "./buckets.js";
import { counted, html } from "./dom.js";
import { squarify } from "./squarify.js";

const GAP = 1.5;
const HEADER = 27;
const LETTER_EMS = 0.6;
const MIN_NESTED = { width: 96, height: 44 };

const inset = ({ x, y, width, height }, top, margin) => ({
  x: x + margin,
  y: y + top,
  width: Math.max(0, width - 2 * margin),
  height: Math.max(0, height - top - margin),
});

export function treemap(top, path, size, select) {
  function tiles(buckets, total, bounds, depth, family) {
    const counts = buckets.map((bucket) => bucket.doc_count);
    // A parent's hits that are in none of its children keep their share of the room.
    const rest = counts.reduce((left, count) => left - count, total);
    const boxes = squarify(rest > 0 ? [...counts, rest] : counts, bounds);
    return buckets.flatMap((bucket, at) => {
      const box = inset(boxes[at], GAP, GAP);
      const inner = inset(box, HEADER - 2, GAP);
      const nested = inner.width >= MIN_NESTED.width && inner.height >= MIN_NESTED.height;
      const own = tile(bucket, box, depth, family ?? bucket);
      return nested
        ? [own, ...tiles(bucket.buckets, bucket.doc_count, inner, depth + 1, family ?? bucket)]
        : [own];
    });
  }

  function tile(bucket, { x, y, width, height }, depth, family) {
    const chosen = bucket.key === path.at(-1)?.key;
    const place = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
    const longest = Math.max(...bucket.label.split(" ").map((word) => word.length));
    place["--fitting-size"] = `${(width - 12) / (longest * LETTER_EMS)}px`;
    const name = `${bucket.label}, ${counted(bucket.doc_count, "hit")}`;
    return html(
      "button",
      {
        ...tinted(`tile depth-${depth % 2}`, family, place),
        title: name,
        "aria-label": name,
        "aria-pressed": String(chosen),
        "data-faded": path.length > 0 && path[0].key !== family.key,
        tabindex: -1, // The tree offers the same choices in one tab stop.
        onclick: () => select(chosen ? null : bucket.key),
      },
      width > 34 && height > 20 && [html("bdi", {}, bucket.label), html("small", {}, `${bucket.doc_count}`)],
    );
  }

  return tiles(top, 0, { x: 0, y: 0, ...size }, 0);
}
