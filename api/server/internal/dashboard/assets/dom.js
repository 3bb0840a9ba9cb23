// Views describe elements with h, and render makes the page match. Text only ever
// becomes a text node, so nothing that a user wrote is read as markup.

export function h(tag, props, ...children) {
  return {tag, props: props ?? {}, children: normalize(children)};
}

function normalize(children) {
  return children.flat(Infinity).map(child => child?.tag ? child : {tag: '', text: child || child === 0 ? String(child) : ''});
}

// render changes only what differs, so focus, scrolling and half-typed input survive.
export function render(root, ...children) {
  const focused = document.activeElement;
  reconcile(root, normalize(children));
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({preventScroll: true});
}

function reconcile(parent, children) {
  const keys = children.map((child, i) => `${child.tag} ${child.props?.key ?? '#' + i}`);
  const wanted = new Set(keys), kept = new Map();
  for (const node of [...parent.childNodes]) {
    if (wanted.has(node.key) && !kept.has(node.key)) kept.set(node.key, node);
    else node.remove();
  }
  let cursor = parent.firstChild;
  children.forEach((child, i) => {
    const node = kept.get(keys[i]) ?? createNode(child.tag);
    node.key = keys[i];
    if (child.tag) update(node, child);
    else if (node.data !== child.text) node.data = child.text;
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node, cursor);
  });
}

const svgTags = ['svg', 'path'];

function createNode(tag) {
  if (!tag) return document.createTextNode('');
  return svgTags.includes(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
}

function update(node, {props, children}) {
  const before = node.props ?? {};
  for (const name in {...before, ...props}) {
    const value = props[name];
    if (name === 'key' || value === before[name]) continue;
    if (name.startsWith('on')) node[name] = value ?? null;
    else if (name.startsWith('--')) node.style.setProperty(name, value);
    else if (value === undefined || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value === true ? '' : value);
  }
  node.props = props;
  reconcile(node, children);
}
