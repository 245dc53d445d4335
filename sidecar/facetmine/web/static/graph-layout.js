// Places the phrase graph's nodes. It has no randomness, so a result always looks the same.

const STEPS = 260;
const SETTLING_STEPS = 60;
const GOLDEN_ANGLE = 2.39996;
const EDGE_LENGTH = 60;
const MAX_ROOM = 8000; // Square pixels for a node. A few nodes would else fly to the corners.

function push(a, b, dx, dy) {
  a.x -= dx;
  a.y -= dy;
  b.x += dx;
  b.y += dy;
}

/** Moves two labels apart along the axis on which they overlap least. */
function separate(a, b, strength) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const across = (a.width + b.width) / 2 - Math.abs(dx);
  const down = (a.height + b.height) / 2 - Math.abs(dy);
  if (across <= 0 || down <= 0) return;
  if (across < down) push(a, b, (dx < 0 ? -across : across) * strength, 0);
  else push(a, b, 0, (dy < 0 ? -down : down) * strength);
}

/**
 * Sets `x` and `y` on nodes that have a `width`, a `height` and a `home` box to gather in.
 * Edges are `{from, to}`.
 */
export function placeNodes(nodes, edges, { width, height }) {
  const centre = ({ home }) => [home.x + home.width / 2, home.y + home.height / 2];
  const clamp = (value, size, room) => Math.max(size / 2, Math.min(room - size / 2, value));
  nodes.forEach((node, at) => {
    const [x, y] = centre(node);
    node.x = x + 4 * Math.sqrt(at) * Math.cos(at * GOLDEN_ANGLE);
    node.y = y + 4 * Math.sqrt(at) * Math.sin(at * GOLDEN_ANGLE);
  });
  const pairs = nodes.flatMap((a, at) => nodes.slice(at + 1).map((b) => [a, b]));
  const room = Math.min(MAX_ROOM, (width * height) / nodes.length);

  for (let step = 0; step < STEPS + SETTLING_STEPS; step++) {
    const heat = Math.max(0, 1 - step / STEPS);
    for (const [a, b] of pairs) {
      const [dx, dy] = [b.x - a.x, b.y - a.y];
      const force = (heat * room * (a.home === b.home ? 4 : 1.2)) / (dx * dx + dy * dy + 200) ** 1.5;
      push(a, b, dx * force, dy * force);
      separate(a, b, 0.5 * (1 - heat));
    }
    for (const { from, to } of edges) {
      const [dx, dy] = [to.x - from.x, to.y - from.y];
      const slack = 1 - EDGE_LENGTH / (Math.hypot(dx, dy) + 1);
      const force = -heat * Math.max(0, slack) * (from.home === to.home ? 0.04 : 0.004);
      push(from, to, dx * force, dy * force);
    }
    for (const node of nodes) {
      const [x, y] = centre(node);
      const shape = Math.sqrt(node.home.height / node.home.width);
      node.x = clamp(node.x + (x - node.x) * heat * 0.12 * shape, node.width, width);
      node.y = clamp(node.y + ((y - node.y) * heat * 0.12) / shape, node.height, height);
    }
  }
}
