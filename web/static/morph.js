// Makes what is on the screen equal to a newer copy of it, and leaves alone what a person is working on.

/** A form that was typed in has this attribute until it is sent. */
export const TYPED = "[data-typed]";

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.matches(`${TYPED}, [data-keep]`) && !old.isEqualNode(fresh)) {
    morphAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

function morphAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  const unmatched = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [unmatched.get(keyOf(node))?.shift(), node]);
  const outdated = new Set([...unmatched.values()].flat());
  for (const node of outdated) {
    if (node.matches?.(`${TYPED}, :has(${TYPED})`)) node.classList.add("outdated");
    else node.remove();
  }

  // A node that is moved loses the focus, so only those that are out of place are.
  let next = old.firstChild;
  for (const [match, node] of pairs) {
    while (outdated.has(next)) next = next.nextSibling;
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? node, next);
    if (match) morph(match, node);
  }
}

function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return node.getAttribute("id") ?? `${node.nodeName} ${node.classList[0] ?? ""}`;
}
