// The layout of Bruls, Huizing and van Wijk, "Squarified Treemaps" (2000).

/** For each size, a box `{x, y, width, height}` with that share of `bounds`. Largest go first. */
export function squarify(sizes, bounds) {
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const scale = (bounds.width * bounds.height) / sum(sizes);
  const areas = sizes.map((size) => size * scale);
  const free = { ...bounds };
  const boxes = [];
  while (areas.length) {
    const wide = free.width >= free.height;
    const side = wide ? free.height : free.width;
    const worstRatio = (row) => {
      const square = (sum(row) / side) ** 2;
      return Math.max(...row.map((area) => Math.max(square / area, area / square)));
    };
    const row = [areas.shift()];
    while (areas.length && worstRatio([...row, areas[0]]) <= worstRatio(row)) row.push(areas.shift());

    const [across, thickness, along, length] = wide
      ? ["x", "width", "y", "height"]
      : ["y", "height", "x", "width"];
    const depth = sum(row) / side;
    let at = free[along];
    for (const area of row) {
      boxes.push({ [across]: free[across], [thickness]: depth, [along]: at, [length]: area / depth });
      at += area / depth;
    }
    free[across] += depth;
    free[thickness] -= depth;
  }
  return boxes;
}
